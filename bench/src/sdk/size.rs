//! What the static library adds to a stripped C program.

use std::{fs, path::Path, process::Command};

use anyhow::Result;

use crate::{process::Process, scratch, table::single_row};

const FLAGS: &str = "target/dist/libmatchspool.a -Iclient-sdk/ffi/include -O2 -s -Wl,--gc-sections -lpthread -ldl -lm";

pub fn measure() -> Result<()> {
    let folder = scratch()?;
    let (empty, program) = (folder.path().join("empty.c"), folder.path().join("program"));
    fs::write(&empty, "int main(void) { return 0; }")?;
    let mebibytes = |source: &Path| -> Result<f64> {
        Process::start(Command::new("cc").arg(source).args(FLAGS.split(' ')).arg("-o").arg(&program))?.succeed()?;
        Ok(fs::metadata(&program)?.len() as f64 / f64::from(1 << 20))
    };
    let added = mebibytes("client-sdk/ffi/examples/game.c".as_ref())? - mebibytes(&empty)?;
    single_row("Added to a stripped C program, TLS included, MiB", added);
    Ok(())
}
