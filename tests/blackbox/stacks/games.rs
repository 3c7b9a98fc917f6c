//! Building the programs of `tests/programs` as a studio ships its servers, and running them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::{
    c_abi::{Installed, succeed},
    harness::{KEY, Output, Pipeline, Process, eventually, matchspool, platform::Platform, run},
    simulate::{embedding, reporting_to},
};

pub(crate) const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

const SHIPPING: [&str; 4] = ["-O2", "-g", "-fomit-frame-pointer", "-Wl,--build-id"];

pub(crate) struct Game<'a> {
    pub(crate) pipeline: &'a Pipeline,
    platform: Platform,
    source: &'static str,
    /// What runs, and what its symbols are in.
    pub(crate) stripped: PathBuf,
    pub(crate) unstripped: PathBuf,
    /// What the SDK is told that its build is.
    pub(crate) build: &'static str,
}

/// A function, with the name of its file and the line.
pub(crate) type Place = (String, String, u64);

impl<'a> Game<'a> {
    /// With its symbols uploaded.
    pub(crate) fn named(pipeline: &'a Pipeline, source: &'static str) -> Self {
        let game = Self::build(pipeline, source, "1.0", &[]);
        game.upload();
        game
    }

    pub(crate) fn build(pipeline: &'a Pipeline, source: &'static str, build: &'static str, flags: &[&str]) -> Self {
        Self::build_for(Platform::Host, pipeline, source, build, flags)
    }

    pub(crate) fn build_for(
        platform: Platform,
        pipeline: &'a Pipeline,
        source: &'static str,
        build: &'static str,
        flags: &[&str],
    ) -> Self {
        let (path, sdk) = (Path::new(PROGRAMS).join(source), Installed::on(platform, pipeline));
        let name = format!("{}-{build}", source.replace('.', "-"));
        let unstripped = match source.rsplit('.').next() {
            Some("rs") => compile_rust(&path, flags, sdk.programs.join(&name)),
            Some("cpp") => sdk.compile("c++", &[&SHIPPING, flags].concat(), path, &name),
            _ => sdk.compile("cc", &[&SHIPPING, flags].concat(), path, &name),
        };
        let stripped = pipeline.path(&name);
        succeed(Command::new(platform.tool("strip")).arg(&unstripped).arg("-o").arg(&stripped));
        Self { pipeline, platform, source, stripped, unstripped, build }
    }

    pub(crate) fn upload(&self) {
        let output = upload(self.pipeline, &self.unstripped, &[]);
        assert_eq!(output.code, Some(0), "{output:?}");
    }

    /// The game with nothing around it. Its server's id is its arguments.
    pub(crate) fn alone(&self, arguments: &[&str]) -> Command {
        let mut command = self.platform.run(&self.stripped);
        self.configure(command.args(arguments), arguments);
        command
    }

    pub(crate) fn watched(&self, arguments: &[&str]) -> Command {
        let mut command = embedding(self.pipeline, &["watch", "--deliver-time=60s", "--"]);
        self.configure(command.args(self.platform.runner()).arg(&self.stripped).args(arguments), arguments);
        command
    }

    pub(crate) fn configure(&self, command: &mut Command, arguments: &[&str]) {
        // Cargo's library path may lead to an older build of the SDK.
        command.env_remove("LD_LIBRARY_PATH").env_remove("RUST_BACKTRACE");
        reporting_to(self.pipeline, command.current_dir(self.pipeline.path("")));
        command.env("MATCHSPOOL_SERVER_ID", arguments.join("-")).envs([
            ("MATCHSPOOL_API_KEY", KEY),
            ("MATCHSPOOL_BUILD", self.build),
            ("MATCHSPOOL_TICK_RATE_HZ", "50"),
            ("MATCHSPOOL_SHUTDOWN_TIMEOUT_MS", "120000"),
        ]);
    }

    /// Runs it under `watch`, and returns its exit code and its crash.
    pub(crate) fn crash(&self, arguments: &[&str]) -> (i32, Value) {
        let list = format!("crashes?server={}&build={}", arguments.join("-"), self.build);
        let before = self.pipeline.items(&list).len();
        let code = run(&mut self.watched(arguments)).code.unwrap();
        (code, self.pipeline.await_items(&list, before + 1).remove(0))
    }

    /// Starts it under `watch`, and waits for its hang.
    pub(crate) fn hang(&self, arguments: &[&str]) -> (Process, Value) {
        let mut command = self.watched(arguments);
        command.env("MATCHSPOOL_HANG_AFTER_MS", "300").env("MATCHSPOOL_HEARTBEAT_INTERVAL_MS", "200");
        (Process::start(&mut command), self.await_detail("hang", arguments))
    }

    /// Runs it to its end, and returns the spike of its slow frame.
    pub(crate) fn lag(&self) -> Value {
        succeed(self.alone(&["slow"]).env("MATCHSPOOL_STACKS", "all"));
        self.await_detail("spike", &["slow"])
    }

    /// On a busy machine, other frames can be late too.
    pub(crate) fn await_detail(&self, kind: &str, arguments: &[&str]) -> Value {
        let list = format!("frames?kind={kind}&server={}", arguments.join("-"));
        let line = self.line_of(arguments[0]);
        let is_at_bug = |detail: &Value| self.own_places(detail).iter().any(|(.., at)| *at == line);
        eventually(&list, || self.pipeline.items(&list).into_iter().find(is_at_bug))
    }

    /// The line that the source marks as that of `bug`.
    pub(crate) fn line_of(&self, bug: &str) -> u64 {
        let (source, mark) =
            (fs::read_to_string(Path::new(PROGRAMS).join(self.source)).unwrap(), format!("// Bug: {bug}"));
        source.lines().position(|line| line.ends_with(&mark)).unwrap_or_else(|| panic!("no {mark}")) as u64 + 1
    }

    /// The frames of a crash or a detail that are in the game's source, innermost first.
    pub(crate) fn own_places(&self, item: &Value) -> Vec<Place> {
        places(item).into_iter().filter(|(_, file, _)| file == self.source).collect()
    }

    /// Its stack must be at the line of `bug`, in the first of `functions`, which the others have called.
    #[track_caller]
    pub(crate) fn assert_at(&self, item: &Value, bug: &str, functions: &[&str]) {
        let places = self.own_places(item);
        let found: Vec<_> = places.iter().take(functions.len()).map(|(function, ..)| function).collect();
        assert_eq!(found, functions, "{bug}: {:#}", item["stack"]);
        assert_eq!(places[0].2, self.line_of(bug), "{bug}: {places:?}");
    }
}

/// The frames that have a function, a file and a line.
pub(crate) fn places(item: &Value) -> Vec<Place> {
    let frames = item["stack"].as_array().into_iter().flatten();
    let place = |frame: &Value| {
        let file = frame["file"].as_str()?.rsplit('/').next()?;
        Some((frame["function"].as_str()?.to_owned(), file.to_owned(), frame["line"].as_u64()?))
    };
    frames.filter_map(place).collect()
}

/// That of the game which `watch` runs.
pub(crate) fn process_id(watch: &mut Process) -> String {
    watch.await_log("playing as process").rsplit(' ').next().unwrap().to_owned()
}

pub(crate) fn upload(pipeline: &Pipeline, file: impl AsRef<Path>, flags: &[&str]) -> Output {
    run(matchspool(&["symbols", "upload", "--api", &pipeline.api]).args(flags).arg(file.as_ref()))
}

/// Builds `plugin.c` at `path`.
pub(crate) fn plugin(path: &Path, flags: &[&str]) -> PathBuf {
    let mut command = Command::new("cc");
    command.args(SHIPPING).args(["-shared", "-fPIC"]).args(flags);
    succeed(command.arg(format!("{PROGRAMS}/plugin.c")).arg("-o").arg(path));
    path.into()
}

/// It links the SDK that Cargo has built next to this program.
fn compile_rust(source: &Path, flags: &[&str], output: PathBuf) -> PathBuf {
    let libraries = std::env::current_exe().unwrap().with_file_name("");
    let is_sdk = |entry: &fs::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| name.starts_with("libmatchspool_sdk-") && name.ends_with(".rlib"))
    };
    let builds = libraries.read_dir().unwrap().flatten().filter(is_sdk);
    let sdk = builds.max_by_key(|entry| entry.metadata().unwrap().modified().unwrap()).unwrap().path();

    let mut command = Command::new("rustc");
    command.args(["--edition=2024", "-Dwarnings", "-Copt-level=3", "-Cdebuginfo=limited"]).args(flags);
    command.arg("-L").arg(libraries).arg(format!("--extern=matchspool_sdk={}", sdk.display()));
    succeed(command.arg(source).arg("-o").arg(&output));
    output
}
