//! Whose data a read may see.

/// The projects that a read may see.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// Every project.
    AllProjects,
    /// Only the project with this name.
    Project(String),
}

impl Access {
    pub(crate) fn allows(&self, project: &str) -> bool {
        match self {
            Self::AllProjects => true,
            Self::Project(allowed) => allowed == project,
        }
    }
}
