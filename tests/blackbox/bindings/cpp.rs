//! The C++ header, and the package for CMake.

use std::{fs, process::Command};

use super::{assert_the_example_has_played, frames_with_pass};
use crate::{
    c_abi::{FFI, Installed, assert_everything_has_come, assert_the_script_error_has_come, functions, succeed},
    harness::{Pipeline, platform::Platform, run},
};

const HEADER: &str = include_str!("../../../client-sdk/ffi/include/matchspool.hpp");

/// Builds the example by CMake with each library, and plays it.
pub(crate) fn play_the_example(platform: Platform) {
    for is_static in [false, true] {
        let pipeline = Pipeline::start();
        let (sdk, build) = (Installed::on(platform, &pipeline), pipeline.path("build"));
        let mut configure = Command::new("cmake");
        configure.args(["-Werror=dev", "-S", &format!("{FFI}/examples/cpp"), "-B"]).arg(&build);
        configure.arg(format!("-DCMAKE_PREFIX_PATH={}", sdk.prefix.display()));
        configure.arg(format!("-DCMAKE_CXX_COMPILER={}", platform.tool("c++")));
        configure.args([format!("-Dmatchspool_USE_STATIC={is_static}"), "-DCMAKE_CXX_FLAGS=-Wall -Werror".into()]);
        succeed(configure.args((platform == Platform::Windows).then_some("-DCMAKE_SYSTEM_NAME=Windows")));
        succeed(Command::new("cmake").arg("--build").arg(&build));

        let game = build.join(if platform == Platform::Windows { "game.exe" } else { "game" });
        let needs = succeed(Command::new("objdump").arg("-p").arg(&game));
        assert_eq!(needs.contains("libmatchspool.so") || needs.contains("matchspool.dll"), !is_static);
        succeed(&mut sdk.play(&pipeline, &game));
        assert_the_example_has_played(&pipeline, "physics");
        // Each frame sleeps for 16 ms within the timer's scope.
        assert!(frames_with_pass(&pipeline, "physics").1 > 60.0 * 10.0);
    }
}

#[test]
fn the_header_wraps_every_function() {
    // `matchspool_join_as` does what `matchspool_join` does, and the other two have no object to belong to.
    let unwrapped = functions()
        .into_iter()
        .filter(|function| !HEADER.contains(&format!("{function}(")) && !HEADER.contains(&format!("({function})")));
    assert_eq!(Vec::from_iter(unwrapped), ["matchspool_set_logger", "matchspool_join", "matchspool_version"]);
}

#[test]
#[ignore = "needs a C++ compiler and CMake"]
fn the_example_finds_the_package_and_links_either_library() {
    play_the_example(Platform::Host);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn every_method_reaches_the_api_in_old_and_new_standards() {
    for standard in ["-std=c++11", "-std=c++20"] {
        let pipeline = Pipeline::start();
        let sdk = Installed::new(&pipeline);
        let flags = [standard, "-O2", "-fno-exceptions", "-fno-rtti", "-Wshadow", "-Wconversion", "-Wold-style-cast"];
        succeed(&mut sdk.play(&pipeline, &sdk.compile("c++", &flags, "tests/everything.cpp", "everything")));
        assert_everything_has_come(&pipeline);
        assert_the_script_error_has_come(&pipeline);
    }
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_wrong_attribute_or_handle_does_not_compile() {
    let folder = tempfile::tempdir().unwrap();
    let compiles = |call: &str| {
        let source = format!(
            "#include <matchspool.hpp>\nvoid play(matchspool::Telemetry &telemetry, matchspool::Recorder &recorder) {{\n\
             auto shot = telemetry.event_type<std::string, int>(\"shot\", \"weapon\", \"damage\");\n{call};\n}}"
        );
        fs::write(folder.path().join("game.cpp"), source).unwrap();
        let flags = ["-fsyntax-only", &format!("-I{FFI}/include"), "game.cpp"];
        run(Command::new("c++").args(flags).current_dir(folder.path())).code == Some(0)
    };
    assert!(compiles(r#"recorder.event(shot, "railgun", 100)"#));
    for mistake in [
        r#"recorder.event(shot, 100, "railgun")"#,
        r#"recorder.event(shot, "railgun")"#,
        r#"recorder.event(shot, "railgun", 99.9)"#,
        r#"recorder.event(telemetry.event_type<bool>("door", "open"), "false")"#,
        r#"telemetry.event_type<int>("shot", "weapon", "damage")"#,
        r#"recorder.pass(telemetry.gauge("entities"), 0.1)"#,
        "recorder.tick(16)",
    ] {
        assert!(!compiles(mistake), "{mistake}");
    }
}
