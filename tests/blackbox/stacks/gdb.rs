//! Our stacks against those that gdb finds in the same programs.

use std::process::Command;

use serde_json::Value;

use super::games::{Game, Place, process_id};
use crate::harness::{Pipeline, eventually, run};

/// Prints each frame as `frame|function|file|line`.
const PRINT_FRAMES: &str = "python exec('f = gdb.newest_frame()\\nfor _ in range(100):\\n  if f is None: break\\n  \
    s = f.find_sal()\\n  \
    if s.symtab and f.type() != gdb.TAILCALL_FRAME: print(\"frame\", f.name(), s.symtab.filename, s.line, sep=\"|\")\\n  \
    f = f.older()')";

/// The frames in the game's source, once gdb has run `commands` on the unstripped program.
fn by_gdb(game: &Game<'_>, source: &str, commands: &[&str]) -> Vec<Place> {
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch"]).args(commands.iter().chain([&PRINT_FRAMES]).flat_map(|command| ["-ex", command]));
    game.configure(gdb.arg(&game.unstripped).env("MATCHSPOOL_ENABLED", "0"), &[]);
    let output = run(&mut gdb);
    let frames = output.stdout.lines().filter_map(|line| match line.split('|').collect::<Vec<_>>()[..] {
        ["frame", function, file, line] if file.ends_with(source) => {
            Some((function.to_owned(), source.to_owned(), line.parse().unwrap()))
        }
        _ => None,
    });
    frames.collect()
}

/// The two spell some names differently: a template's arguments, and the scope of a lambda or of an inlined function.
fn plain((function, _, line): Place) -> (String, u64) {
    let call = function.find("operator()").map(|_| "operator()");
    let name = function.replace("(anonymous namespace)", "");
    (call.or(name.split(['<', '(']).next().unwrap().rsplit("::").next()).unwrap().to_owned(), line)
}

#[track_caller]
fn assert_same(game: &Game<'_>, item: &Value, of_gdb: Vec<Place>, bug: &str) {
    // Of a recursion, each has only a part, and where the stack ran out differs from run to run.
    let compared = if bug == "overflow" { 1..50 } else { 0..usize::MAX };
    let [ours, theirs] = [game.own_places(item), of_gdb]
        .map(|places| places.into_iter().take(compared.end).skip(compared.start).map(plain).collect::<Vec<_>>());
    assert!(!ours.is_empty(), "{bug}");
    assert_eq!(ours, theirs, "{bug}");
}

/// gdb stops at a signal by itself. `stop` is a command that has it stop at other crashes.
fn compare(source: &'static str, crashes: &[&str], hangs: &[&str], stop: &str) {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, source);
    for &bug in crashes {
        assert_same(&game, &game.crash(&[bug]).1, by_gdb(&game, source, &[stop, &format!("run {bug}")]), bug);
    }
    for &bug in hangs {
        let (mut watch, hang) = game.hang(&[bug]);
        // gdb sees none of the game if it comes just as the SDK is taking the stack again.
        let attach = format!("attach {}", process_id(&mut watch));
        let attached = eventually(&attach, || Some(by_gdb(&game, source, &[&attach])).filter(|it| !it.is_empty()));
        watch.signal("TERM");
        watch.finish();
        assert_same(&game, &hang, attached, bug);
    }
    let at_line = by_gdb(&game, source, &[&format!("break {source}:{}", game.line_of("slow")), "run slow"]);
    assert_same(&game, &game.lag(), at_line, "slow");
}

#[test]
#[ignore = "needs gdb"]
fn c_stacks_are_those_of_gdb() {
    let crashes = ["null", "thread", "strlen", "callback", "overflow", "divide", "assert", "heap"];
    compare("bugs.c", &crashes, &["deadlock", "spin"], "echo");
}

#[test]
#[ignore = "needs gdb and a C++ compiler"]
fn cpp_stacks_are_those_of_gdb() {
    compare("bugs.cpp", &["null", "thread", "overflow", "throw", "at"], &["deadlock"], "echo");
}

#[test]
#[ignore = "needs gdb"]
fn rust_stacks_are_those_of_gdb() {
    compare("bugs.rs", &["index", "expect", "thread", "overflow"], &["deadlock"], "break rust_panic");
}

#[test]
#[ignore = "needs gdb, and a kernel that writes core dumps to `core`"]
fn a_core_dump_shows_the_fault_and_not_the_sdks_handler() {
    let pipeline = Pipeline::start();
    let game = Game::named(&pipeline, "bugs.c");
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -c unlimited; "$0" null; mv core* dumped"#]).arg(&game.stripped);
    game.configure(command.env("MATCHSPOOL_STACKS", "all"), &["null"]);
    assert_eq!(run(&mut command).code, Some(0));

    run(&mut game.alone(&["none"]));

    let crash = pipeline.await_items("crashes", 1).remove(0);
    assert_same(&game, &crash, by_gdb(&game, "bugs.c", &["core-file dumped"]), "null");
    let questions = ["-nx", "-batch", "-ex", "print $_siginfo._sifields._sigfault.si_addr", "-ex", "frame"];
    let answers = run(Command::new("gdb").args(questions).arg(&game.unstripped).arg(pipeline.path("dumped"))).stdout;
    assert!(answers.contains("= (void *) 0x0\n#0  ") && answers.contains("*target = 1;"), "{answers}");
}
