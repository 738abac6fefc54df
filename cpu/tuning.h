// When sharing work between cores pays. Times are those of one core.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "support/clock.h"

namespace heddle::cpu::tuning {

using namespace std::chrono_literals;

// Handing work to a spinning core and hearing back moves a dozen cache lines, which takes over a microsecond. Each
// core should get at least this much, and a task of less than twice this is run by whoever has it in hand.
inline constexpr Duration min_share = 1500ns;

// Taking a chunk of parts costs an atomic operation, and a cache miss if another core took the previous one.
inline constexpr Duration min_chunk = 700ns;

// Waking a sleeping core costs the waker some microseconds, and the core arrives some tens of microseconds later.
inline constexpr Duration worth_waking = 40us;

// Up to this much for each core, the submitter of a parallel task leads it at once. A series of such tasks then stays
// on the same cores, with no third thread enqueueing beside them.
inline constexpr Duration max_submitter_share = 50us;

// How long an idle thread spins before it sleeps: a few times the cost of being woken.
inline constexpr Duration idle_spin = 150us;

// A notice costs every spinning core a cache miss, so a few cores out of many are better called one by one.
inline constexpr std::uint32_t least_width_for_a_notice = 8;

// How long a leader waits for the rest of its team, so that it leads the next task too and shares stay in place.
inline constexpr Duration leader_spin = 20us;

// A thread with no slot has this much scratch memory, on its stack. A slot keeps no more than the second between tasks.
inline constexpr std::size_t stack_scratch_bytes = std::size_t{32} << 10;
inline constexpr std::size_t max_kept_scratch_bytes = std::size_t{64} << 20;

}  // namespace heddle::cpu::tuning
