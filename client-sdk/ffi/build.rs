//! Names the shared library, and fits it for game modules that come and go. Its ABI only grows, so the name has no version.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Each load of Rust's runtime takes a thread key for good, so the library stays while game modules come and go.
        Ok("linux") => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmatchspool.so,-z,nodelete"),
        Ok("macos") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libmatchspool.dylib"),
        // See `src/thread_slots.rs`.
        Ok("windows") if std::env::var("CARGO_CFG_TARGET_ENV").as_deref() == Ok("gnu") => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,--wrap=TlsAlloc,--wrap=TlsFree");
        }
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
