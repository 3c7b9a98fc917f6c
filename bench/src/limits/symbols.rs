//! Uploading the symbols of a C++ program as large as a game's.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{MIB, aggregator::Aggregator, show};
use crate::{
    process::{Process, wait_until},
    scratch,
};

pub fn upload() -> Result<()> {
    for gigabytes in [0.1, 1.0] {
        let (folder, aggregator) = (scratch()?, Aggregator::start(&[], "")?);
        let program = make_program(folder.path(), gigabytes * 1e9)?;
        let mut command = Command::new("prlimit");
        command.args(["--data=536870912", "matchspool", "symbols", "upload", "--api", &aggregator.api_url()]);

        let (started, mut peak_mib) = (Instant::now(), 0.0);
        let wait_ms = aggregator.longest_wait_ms(|| {
            let mut upload = Process::start(command.arg(&program))?;
            wait_until("the upload", Duration::from_millis(20), || {
                peak_mib = upload.peak_mebibytes().unwrap_or(peak_mib);
                Ok(!upload.is_running()?)
            })?;
            upload.succeed().map(drop)
        })?;

        let what = &format!("Symbols of a C++ program of {:.1} GB", fs::metadata(&program)?.len() as f64 / 1e9);
        show(what, "uploaded in, s", started.elapsed().as_secs_f64());
        show(what, "the command's peak MiB", peak_mib);
        show(what, "aggregator's peak MiB", aggregator.peak_mebibytes()?);
        show(what, "MiB in the store", aggregator.size_of("symbols")? / MIB);
        show(what, "an event's longest wait, ms", wait_ms);
    }
    Ok(())
}

/// Links one optimized unit again and again. Each copy keeps its own code and its own debug information.
fn make_program(folder: &Path, bytes: f64) -> Result<PathBuf> {
    let (unit, program) = (folder.join("unit.o"), folder.join("game"));
    let compiling = ["-c", "-O2", "-g", "-fPIC", "-Iclient-sdk/ffi/include", "tests/programs/bugs.cpp", "-o"];
    Process::start(Command::new("c++").args(compiling).arg(&unit))?.succeed()?;
    let link = |copies: usize| -> Result<f64> {
        let mut linker = Command::new("c++");
        linker.args(["-shared", "-Wl,--build-id,-z,muldefs", "-o", "game"]).args(vec!["unit.o"; copies]);
        Process::start(linker.current_dir(folder))?.succeed()?;
        Ok(fs::metadata(&program)?.len() as f64)
    };
    let bytes_per_copy = link(2)? - link(1)?;
    link((bytes / bytes_per_copy).ceil() as usize)?;
    Ok(program)
}
