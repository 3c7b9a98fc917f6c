#!/usr/bin/env bash
# The C# binding: formatted, packed, and then used from that package on .NET and on Mono.
source "$(dirname "$0")/../install.sh"
source .ci/targets.sh
with_dotnet

dotnet format whitespace --folder client-sdk/csharp --verify-no-changes
cargo build --workspace --tests
client-sdk/csharp/pack.sh "$PEERS/nuget" linux-x64=target/debug/deps/libmatchspool.so
test_csharp "$PEERS/nuget"
