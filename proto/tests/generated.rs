//! The generated code is committed, so that users build without a protobuf compiler. This keeps it current.

use std::{error::Error, fs, path::Path};

use prost::Message;

#[test]
fn committed_code_matches_the_proto_files() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let fresh = tempfile::tempdir()?;
    generate(root, fresh.path())?;

    for entry in fs::read_dir(fresh.path())? {
        let entry = entry?;
        let committed = root.join("src/generated").join(entry.file_name());
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            fs::copy(entry.path(), &committed)?;
        }
        assert!(
            fs::read(&committed)? == fs::read(entry.path())?,
            "{} is stale: run this test with UPDATE_GENERATED=1",
            committed.display()
        );
    }
    Ok(())
}

fn generate(root: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let mut files = fs::read_dir(root.join("matchspool/v1"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, [root])?;
    let encoded = descriptors.encode_to_vec();
    fs::write(out.join("descriptors.binpb"), &encoded)?;

    tonic_prost_build::configure()
        .out_dir(out)
        .build_transport(false)
        .emit_rerun_if_changed(false)
        .btree_map(".")
        .bytes(".")
        .compile_fds(descriptors)?;

    pbjson_build::Builder::new()
        .out_dir(out)
        .register_descriptors(&encoded)?
        .btree_map(["."])
        .exclude(NOT_IN_JSON.map(|name| format!(".matchspool.v1.{name}")))
        .build(&[".matchspool.v1"])?;
    Ok(())
}

/// Only records are ever written as JSON; their envelopes are not.
const NOT_IN_JSON: [&str; 18] = [
    "Ack",
    "AdmittedBatch",
    "Batch",
    "BatchHeader",
    "CollectorStatus",
    "Compression",
    "DropCount",
    "DropReason",
    "ForwardRequest",
    "ForwardResponse",
    "KindCount",
    "Limits",
    "NamedCount",
    "Priority",
    "RecordKind",
    "StreamRequest",
    "StreamResponse",
    "Verdict",
];
