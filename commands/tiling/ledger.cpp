#include "commands/tiling/ledger.h"

#include <algorithm>
#include <chrono>

namespace heddle::commands {
namespace {

using namespace std::chrono_literals;

// Planning gets one part in so many: of what tiles have saved, of what a chain that recurs has missed for want of a
// plan, and of what any other has.
constexpr int share_of_saved = 2;
constexpr int share_of_waiting = 4;
constexpr int share_of_lost = 32;

// A program's earlier savings do not pay for a long run of useless plans.
constexpr Duration most_balance = 100ms;

// The yield starts as if prospects of this much had all come true, and rests on no more than the second.
constexpr Duration prior_prospects = 250ms;
constexpr Duration remembered_prospects = 2s;

// One run may have been disturbed. A chain that has lost is tried again when that would cost a small share of its time.
constexpr std::uint32_t least_runs_to_judge = 3;
constexpr int share_for_retries = 64;

// The members' own times leave out the cores' waits between them, which tiles save too: up to about this share.
constexpr int share_between_members = 8;

Duration scaled(Duration time, double factor) { return std::chrono::duration_cast<Duration>(time * factor); }

}  // namespace

double TilingLedger::yield() const {
  const std::chrono::duration<double> saved = prior_prospects + saved_;
  return std::min(saved / (prior_prospects + prospects_), 1.0);
}

Duration TilingLedger::allowance(Duration prospect) const {
  return balance_ < 0s ? 0s : balance_ + scaled(prospect, yield() / share_of_waiting);
}

void TilingLedger::note_waiting(Duration prospect) { earn(scaled(prospect, yield() / share_of_waiting)); }

void TilingLedger::note_lost(Duration prospect) {
  earn(prospect / share_of_lost);
  note_outcome(prospect, 0s);
}

bool TilingLedger::should_tile(Account& account, Duration untiled) {
  if (account.runs < least_runs_to_judge || account.saved >= 0s) return true;
  account.saved += untiled / share_for_retries;
  return false;
}

void TilingLedger::note_tiled(Account& account, Duration prospect, Duration untiled, Duration tiled) {
  const Duration saved = std::max(untiled - tiled, -untiled);
  account.runs = std::min(account.runs + 1, least_runs_to_judge);
  account.saved = std::min(account.saved + saved + untiled / share_between_members, untiled * least_runs_to_judge);
  earn(std::min(saved, prospect) / share_of_saved);
  note_outcome(prospect, std::clamp<Duration>(saved, 0s, prospect));
}

void TilingLedger::earn(Duration time) { balance_ = std::min(balance_ + time, most_balance); }

void TilingLedger::note_outcome(Duration prospect, Duration saved) {
  prospects_ += prospect;
  saved_ += saved;
  if (prospects_ <= remembered_prospects) return;
  saved_ = scaled(saved_, std::chrono::duration<double>(remembered_prospects) / prospects_);
  prospects_ = remembered_prospects;
}

}  // namespace heddle::commands
