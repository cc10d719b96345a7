#pragma once

/// Compiles a function once for each vector width, and picks one when the program loads. One binary
/// then runs on any x86-64 and still uses the widest unit that it finds.
#if defined(__x86_64__) && !defined(__clang__)
#define TW_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default"), flatten))
#else
#define TW_VECTORISED
#endif
