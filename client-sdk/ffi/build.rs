//! Names the shared library. Its ABI only grows, so the name has no version.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Each load of Rust's runtime takes a thread key for good, so the library stays while game modules come and go.
        Ok("linux") => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmatchspool.so,-z,nodelete"),
        Ok("macos") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libmatchspool.dylib"),
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
