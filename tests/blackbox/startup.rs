//! Settings, and the one clear line for each thing that keeps a service from starting.

use std::{fs, net::TcpListener, path::Path, process::Command};

use crate::harness::{Process, get_json, matchspool, run};

fn serve(data: &Path) -> Command {
    let mut command = matchspool(&["serve"]);
    command.env("MATCHSPOOL_DATA_DIR", data);
    command.envs(["GRPC", "HTTP", "API"].map(|name| (format!("MATCHSPOOL_{name}_LISTEN"), "127.0.0.1:0")));
    command
}

#[track_caller]
fn assert_refused(command: &mut Command, code: i32, cause: &str) {
    let output = run(command);
    assert_eq!((output.code, output.stderr.lines().count()), (Some(code), 1), "{output:?}");
    assert!(output.stderr.starts_with("error: ") && output.stderr.contains(cause), "{output:?}");
}

#[test]
fn what_keeps_a_service_from_starting_is_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let (data, file) = (folder.path().join("data"), folder.path().join("file"));
    fs::write(&file, "").unwrap();
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = busy.local_addr().unwrap().to_string();

    assert_refused(
        serve(&data).args(["--grpc-listen", &taken]),
        1,
        &format!("cannot listen on {taken} (--grpc-listen)"),
    );
    assert_refused(&mut serve(&file.join("data")), 1, "cannot use the data folder");
    assert_refused(serve(&data).env("MATCHSPOOL_API_KEY", "short"), 2, "MATCHSPOOL_API_KEY: a key needs at least 16");
    assert_refused(serve(&data).args(["--match-grace", "5"]), 2, "expected a time with its unit");
    assert_refused(serve(&data).args(["--grpc-listen", "0.0.0.0:0"]), 2, "--allow-plaintext");
    assert_refused(
        serve(&data).args(["--api-listen", "0.0.0.0:0", "--allow-plaintext"]),
        2,
        "set MATCHSPOOL_ADMIN_TOKEN",
    );
    assert_refused(serve(&data).args(["--config", "missing.toml"]), 2, "cannot read missing.toml");

    let mut first = Process::start(&mut serve(&data));
    first.url("api");
    assert_refused(&mut serve(&data), 1, "another process is using it");
}

#[test]
fn serve_makes_a_private_key_when_it_is_given_none() {
    let folder = tempfile::tempdir().unwrap();
    let key_file = folder.path().join("api-key");
    let mut service = Process::start(serve(folder.path()).env_remove("MATCHSPOOL_API_KEY"));
    let grpc = service.url("grpc");
    assert!(service.stderr().contains(key_file.to_str().unwrap()));
    assert!(!service.stderr().contains(fs::read_to_string(&key_file).unwrap().trim()));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&key_file).unwrap()) & 0o777, 0o600);

    let load = || matchspool(&["load", "--endpoint", &grpc, "--records", "10"]);
    assert_refused(&mut load(), 1, "unknown key");
    assert_eq!(run(load().env_remove("MATCHSPOOL_API_KEY").env("MATCHSPOOL_API_KEY_FILE", &key_file)).code, Some(0));
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("matchspool.toml");
    let utf16 = "\u{feff}state_quota = \"1GB\"\r\nmax_streams = \"5\"\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    fs::write(&config, utf16.collect::<Vec<u8>>()).unwrap();

    let quota = |change: &dyn Fn(&mut Command)| {
        let mut command = serve(folder.path());
        change(command.arg("--config").arg(&config));
        let mut service = Process::start(&mut command);
        get_json(&format!("{}/api/v1/status", service.url("api")))["store"]["quotaBytes"].as_u64().unwrap()
            / 1_000_000_000
    };
    assert_eq!(quota(&|_| {}), 1);
    assert_eq!(quota(&|command| _ = command.env("MATCHSPOOL_STATE_QUOTA", "2GB")), 2);
    assert_eq!(quota(&|command| _ = command.env("MATCHSPOOL_STATE_QUOTA", "2GB").args(["--state-quota", "3GB"])), 3);
}

#[test]
fn check_lists_every_mistake_with_its_line_and_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"grpc_lisen = "127.0.0.1:1"
match_grace = 30
[[projects]]
name = "racer"
[[projects.keys]]
key = "too-short"
signature = "maybe"
[retention.event]
max_age = "1d"
"#;
    fs::write(folder.path().join("bad.toml"), text).unwrap();
    let output = run(matchspool(&["check", "bad.toml"]).current_dir(&folder));
    assert_eq!(output.code, Some(2));
    assert_eq!(
        output.stderr.lines().collect::<Vec<_>>(),
        [
            r#"error: bad.toml:1: unknown setting "grpc_lisen"; did you mean "grpc_listen"?"#,
            "error: bad.toml:2: match_grace: expected a time with its unit, such as 30s, 5m or 7d, and at most ten years",
            "error: bad.toml:6: key: a key needs at least 16 characters",
            "error: bad.toml:7: signature: expected body, timestamped or none",
            r#"error: bad.toml:8: unknown setting "event"; did you mean "events"?"#,
        ]
    );
}

#[test]
fn keygen_prints_fresh_settings_that_pass_check() {
    let (first, second) = (run(&mut matchspool(&["keygen"])).stdout, run(&mut matchspool(&["keygen"])).stdout);
    assert!(first.lines().zip(second.lines()).all(|(a, b)| a != b));
    let check = run(matchspool(&["check"]).envs(first.lines().map(|line| line.split_once('=').unwrap())));
    assert_eq!((check.code, check.stdout.as_str()), (Some(0), "The settings are sound. API keys: 1.\n"));
    assert!(run(&mut matchspool(&["completions", "bash"])).stdout.contains("--forward-to"));
}

#[test]
fn a_switch_can_be_set_in_the_config_file() {
    let config = tempfile::NamedTempFile::new().unwrap();
    fs::write(&config, "allow_plaintext = true\ngrpc_listen = '0.0.0.0:7410'").unwrap();

    let output = run(matchspool(&["check"]).arg(config.path()));
    assert_eq!(output.code, Some(0), "{output:?}");
}

#[test]
fn a_comment_in_a_secrets_file_is_not_taken_for_part_of_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "# live\r\nour league\r\n").unwrap();

    let output = run(matchspool(&["check"]).env("MATCHSPOOL_NAMESPACE_FILE", file.path()));
    assert!(output.code == Some(2) && output.stderr.contains("several lines"), "{output:?}");
}

#[test]
fn check_goes_on_from_the_files_mistakes_to_what_it_names() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let text = "lgo = 'info'\nrules = 'absent.toml'\napi_listen = '127.0.0.1:7411'\n[[sinks]]\ntype = 'webhook'\nurl = 'http://example.org'";
    fs::write(&config, text).unwrap();

    let output = run(matchspool(&["check"]).arg(config.path()));
    let causes = [":1: unknown setting", "absent.toml", "sink webhook: example.org", "--http-listen and --api-listen"];
    assert_eq!(output.stderr.lines().count(), causes.len(), "{output:?}");
    assert!(output.stderr.lines().zip(causes).all(|(line, cause)| line.contains(cause)), "{output:?}");
}
