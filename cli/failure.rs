//! How a command fails, and the exit code that says so.

use std::process::ExitCode;

use crate::logging::tell;

#[derive(Debug)]
pub(crate) enum Failure {
    /// Bad usage or settings, one mistake a line. Trying again as it is cannot help.
    Usage(Vec<String>),
    Failed(anyhow::Error),
}

impl Failure {
    pub(crate) fn usage(mistake: impl ToString) -> Self {
        Self::Usage(vec![mistake.to_string()])
    }

    /// One line for each thing that went wrong.
    pub(crate) fn lines(&self) -> Vec<String> {
        match self {
            Self::Usage(mistakes) => mistakes.clone(),
            Self::Failed(error) => vec![format!("{error:#}")],
        }
    }

    pub(crate) fn report(self) -> ExitCode {
        for line in self.lines() {
            // A cause can quote a file or a server, whose text must not drive the terminal.
            tell(format_args!("error: {}", line.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")));
        }
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
