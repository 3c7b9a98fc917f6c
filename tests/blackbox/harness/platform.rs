//! The systems that games are built for here. `.ci/targets.sh` installs what it takes, and sets the variables.

use std::{env, path::Path, process::Command};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Platform {
    Host,
    /// This machine, with the loader and the libraries of the oldest glibc.
    OldLinux,
    /// Under qemu-user.
    Arm64,
    /// Under Wine.
    Windows,
}

impl Platform {
    /// Its name for Rust, unless it is the host.
    pub(crate) fn target(self) -> Option<&'static str> {
        match self {
            Self::Host => None,
            Self::OldLinux => Some("x86_64-unknown-linux-gnu"),
            Self::Arm64 => Some("aarch64-unknown-linux-gnu"),
            Self::Windows => Some("x86_64-pc-windows-gnu"),
        }
    }

    /// Its own name for the tool `cc`, `c++` or `strip`.
    pub(crate) fn tool(self, tool: &str) -> String {
        let of_gcc = if tool == "cc" { "gcc" } else { &tool.replace("c++", "g++") };
        match self {
            Self::Host | Self::OldLinux => tool.into(),
            Self::Arm64 => format!("aarch64-linux-gnu-{of_gcc}"),
            Self::Windows => format!("x86_64-w64-mingw32-{of_gcc}-posix"),
        }
    }

    /// What its compiler needs to make a program that runs here.
    pub(crate) fn flags(self) -> Vec<String> {
        match self {
            Self::Host | Self::Arm64 | Self::Windows => Vec::new(),
            Self::OldLinux => {
                let [root, flags] = ["OLD_GLIBC", "OLD_GLIBC_FLAGS"].map(|name| env::var(name).unwrap());
                // The second folder has a libgcc_s that is old enough.
                let loading = format!(
                    "-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={root}/lib64:{root}/../../lib"
                );
                flags.split(' ').map(str::to_owned).chain([loading]).collect()
            }
        }
    }

    pub(crate) fn compiler(self, compiler: &str) -> Command {
        let mut command = Command::new(self.tool(compiler));
        command.args(self.flags());
        command
    }

    /// What stands before a program on a command line.
    pub(crate) fn runner(self) -> Option<&'static str> {
        match self {
            Self::Host | Self::OldLinux => None,
            Self::Arm64 => Some("qemu-aarch64"),
            Self::Windows => Some("wine64"),
        }
    }

    pub(crate) fn run(self, program: &Path) -> Command {
        let mut command = Command::new(self.runner().map_or(program, Path::new));
        command.args(self.runner().map(|_| program));
        command
    }
}
