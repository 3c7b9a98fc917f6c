//! Where a thread was.

use matchspool_proto::v1;
use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use crate::values::{milliseconds, unless_empty};

/// The libraries of the system and of the languages' runtimes, by how their names begin. A bug shows in these and is
/// hardly ever theirs.
const SYSTEM_MODULES: [&str; 28] = [
    "System.",
    "libcoreclr.",
    "libmonosgen",
    "mscorlib.",
    "ld-linux",
    "ld-musl",
    "ld-2.",
    "libasan",
    "libc++",
    "libc-2.",
    "libc.",
    "libdl.",
    "libdl-2.",
    "libgcc_s",
    "libjemalloc",
    "libm-2.",
    "libm.",
    "libmatchspool.",
    "libmimalloc",
    "libpthread",
    "librt.",
    "librt-2.",
    "libstd-",
    "libstdc++",
    "libtcmalloc",
    "libubsan",
    "libunwind",
    "linux-vdso",
];

/// The same for what of theirs is compiled into the game: functions by how their names begin, and files by a part of their path.
const SYSTEM_FUNCTIONS: [&str; 4] = ["std::", "__", "_Unwind_", "matchspool_sdk::"];
const SYSTEM_FILES: [&str; 5] = ["/rustc/", "/rustlib/", "/usr/include/", "/usr/lib/", "/include/c++/"];

/// The whole names of those that a statically linked game has, without files.
const SYSTEM_NAMES: [&str; 16] = [
    "_int_free",
    "_int_malloc",
    "_start",
    "abort",
    "calloc",
    "cfree",
    "clone",
    "clone3",
    "execute_native_thread_routine",
    "free",
    "gsignal",
    "malloc",
    "malloc_printerr",
    "raise",
    "realloc",
    "start_thread",
];

/// These are Rust's, and a C++ game may have namespaces of the same names.
const RUST_CRATES: [&str; 2] = ["core::", "alloc::"];

/// One call on a stack. It has a function, a file and a line once its module's symbols are there.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StackFrame {
    /// The name of the program or library. It is empty for code that is in no file.
    #[prost(string, tag = "1")]
    pub module: String,
    /// That by which the module's symbols are found.
    #[prost(string, optional, tag = "2")]
    #[schema(required)]
    pub build_id: Option<String>,
    /// An address in the module's own numbering, as `addr2line` takes it.
    #[prost(uint64, tag = "3")]
    pub offset: u64,
    #[prost(string, optional, tag = "4")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[prost(string, optional, tag = "5")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[prost(uint32, optional, tag = "6")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The function was inlined into that of the next frame, whose offset it shares.
    #[prost(bool, tag = "7")]
    pub inlined: bool,
    /// A signal came at this offset, so the frames before it are those of a handler.
    #[prost(bool, tag = "8")]
    pub interrupted: bool,
}

/// One of the places at which a slow frame was found.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StackSample {
    /// Innermost first.
    #[prost(message, repeated, tag = "1")]
    pub stack: Vec<StackFrame>,
    /// How much of the frame it stands for.
    #[prost(double, tag = "2")]
    pub duration_ms: f64,
}

impl StackFrame {
    /// The frames of `stack`, innermost first.
    pub fn all_of(stack: Option<v1::Stack>) -> Vec<Self> {
        let v1::Stack { modules, frames } = stack.unwrap_or_default();
        let frame = |frame: v1::StackFrame| {
            let module = (frame.module as usize).checked_sub(1).and_then(|index| modules.get(index));
            let v1::Module { name, build_id } = module.cloned().unwrap_or_default();
            Self {
                module: name,
                build_id: unless_empty(build_id.to_ascii_lowercase()),
                offset: frame.offset,
                function: unless_empty(frame.function),
                file: unless_empty(frame.file),
                line: Some(frame.line).filter(|&line| line != 0),
                inlined: false,
                interrupted: frame.interrupted,
            }
        };
        frames.into_iter().map(frame).collect()
    }

    /// Whether it is known to be none of the game's own code.
    pub fn is_system(&self) -> bool {
        self.is_in_system_module()
            || self.function.as_deref().is_some_and(|function| is_system_function(function, self.file.as_deref()))
            || self.file.as_ref().is_some_and(|file| SYSTEM_FILES.iter().any(|part| file.contains(part)))
    }

    pub fn is_in_system_module(&self) -> bool {
        SYSTEM_MODULES.iter().any(|start| self.module.starts_with(start))
    }

    /// Its function, or else its module and offset.
    pub fn name(&self) -> String {
        match (&self.function, self.module.as_str()) {
            (Some(function), _) => function.clone(),
            (None, "") => "(no module)".into(),
            (None, module) => format!("{module}+{:#x}", self.offset),
        }
    }

    /// Such as `src/physics.cpp:12`, if its file is known.
    pub fn source(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

impl From<v1::StackSample> for StackSample {
    fn from(sample: v1::StackSample) -> Self {
        Self { stack: StackFrame::all_of(sample.stack), duration_ms: milliseconds(sample.seconds) }
    }
}

fn is_system_function(function: &str, file: Option<&str>) -> bool {
    // Rust's `<usize as core::slice::SliceIndex>::index` is its trait's, since the type is nobody's.
    let owner = match function.split_once(" as ") {
        Some((plain_type, rest)) if !plain_type.contains("::") => rest,
        _ => function.trim_start_matches(['<', '&']),
    };
    // Without a file, the sign of Rust is a module's name in lower case, where C++ would mostly have a class.
    let is_rust = |rest: &str| file.map_or(!rest.starts_with(char::is_uppercase), |file| file.ends_with(".rs"));
    (file.is_none() && SYSTEM_NAMES.contains(&function))
        || SYSTEM_FUNCTIONS.iter().any(|start| owner.starts_with(start))
        || RUST_CRATES.iter().filter_map(|name| owner.strip_prefix(name)).any(is_rust)
}
