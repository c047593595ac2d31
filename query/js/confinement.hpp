#pragma once

#include <cstdint>

// The steps by which a sandbox child confines itself, in order. Each throws `std::system_error` if the kernel refuses.

namespace sectional {

/// Has the kernel kill this process when the write end of the pipe closes. `PR_SET_PDEATHSIG` is no substitute: it
/// fires as soon as the parent's thread that spawned this process ends.
void die_with_pipe(int descriptor);

/// Call before the engine starts. Under this limit the engine skips its huge reservation of address space, inside which
/// allocations would escape `limit_memory_growth`.
void limit_memory_for_engine_start();

/// Lets the process allocate `bytes` more than it has now.
void limit_memory_growth(std::uint64_t bytes);

/// From here on, every thread can only compute, allocate, and read and write `channel`. Other system calls fail.
void restrict_system_calls(int channel);

}  // namespace sectional
