// Stands in for bcryptprimitives.dll, which Windows 10 has and Wine 8 lacks. Rust takes its random numbers from there.
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}
