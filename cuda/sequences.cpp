#include "cuda/sequences.h"

#include <algorithm>
#include <cstring>

#include "support/attempt.h"

namespace heddle::cuda {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t min_sequence_length = 4;  // Launching a graph costs about as much as two or three kernels.
constexpr std::size_t max_known_sequences = 32;

// The GPU idles while launches are held back. That pays only if the program gives them quicker than a driver takes
// them.
constexpr Duration max_time_between_launches = 5us;
constexpr std::uint8_t max_slow_runs = 3;
constexpr std::uint8_t runs_before_another_try = 32;

}  // namespace

void Sequences::add(const std::shared_ptr<Code>& code, const GridLaunch& launch, std::span<std::byte> block) {
  const std::size_t index = current_.steps.size();
  if (index == 0) {
    if (Sequence* earlier = std::exchange(just_replayed_, nullptr)) earlier->is_prefix = true;
    matches_.clear();
    for (auto known = known_.begin(); known != known_.end(); ++known) matches_.push_back(known);
    began_ = Clock::now();
  }
  std::erase_if(matches_, [&](Known::iterator known) {
    if (index >= known->steps.size()) return true;
    const Step& step = known->steps[index];
    return step.launch != launch || std::memcmp(&known->blocks[step.block.begin], block.data(), block.size()) != 0;
  });
  const bool is_held = issued_ == 0 && std::ranges::any_of(matches_, [](Known::iterator known) {
                         return known->slow_runs < max_slow_runs;
                       });
  if (!is_held) {
    issue_held();
    try {
      launch.issue(context_, stream_, block.data());
    } catch (const DriverError&) {
      begin_anew();
      throw;
    }
    ++issued_;
  }
  current_.steps.push_back({launch, {current_.blocks.size(), current_.blocks.size() + block.size()}});
  current_.blocks.insert(current_.blocks.end(), block.begin(), block.end());
  if (std::ranges::count(current_.codes, code) == 0) current_.codes.push_back(code);

  if (is_held && matches_.size() == 1 && matches_[0]->steps.size() == index + 1 && !matches_[0]->is_prefix) {
    Sequence& whole = *matches_[0];
    end();
    just_replayed_ = &whole;
  }
}

void Sequences::end() {
  just_replayed_ = nullptr;
  if (current_.steps.empty()) return;
  const auto same =
      std::ranges::find(matches_, current_.steps.size(), [](Known::iterator known) { return known->steps.size(); });
  if (same != matches_.end()) {
    known_.splice(known_.begin(), known_, *same);
    std::uint8_t& slow_runs = (*same)->slow_runs;
    if (issued_ == 0)
      replay(*same);
    else if (slow_runs >= max_slow_runs)
      slow_runs = slow_runs == runs_before_another_try ? max_slow_runs - 1 : slow_runs + 1;
  }
  issue_held();
  if (same == matches_.end() && current_.steps.size() >= min_sequence_length) remember();
  begin_anew();
}

void Sequences::issue_held() {
  for (; issued_ < current_.steps.size(); ++issued_) {
    const Step& step = current_.steps[issued_];
    if (!error_) error_ = attempt([&] { step.launch.issue(context_, stream_, &current_.blocks[step.block.begin]); });
  }
}

// If it cannot, they are still held.
void Sequences::replay(Known::iterator sequence) {
  const bool is_slow = !is_replay_ && Clock::now() - began_ > max_time_between_launches * std::ssize(sequence->steps);
  sequence->slow_runs = is_slow ? sequence->slow_runs + 1 : 0;
  const std::exception_ptr error = attempt([&] {
    if (!sequence->graph) context_.call_while_pushed([&] { sequence->graph = instantiate(*sequence); });
    if (!error_) context_.call_as_guest(&Driver::launch_graph, sequence->graph, stream_);
  });
  if (error)
    sequence->slow_runs = max_slow_runs;
  else
    issued_ = current_.steps.size();
}

CUgraphExec Sequences::instantiate(Sequence& sequence) {
  CUgraph graph = nullptr;
  context_.call(&Driver::create_graph, &graph, 0U);
  CUgraphExec made = nullptr;
  const std::exception_ptr error = attempt([&] {
    CUgraphNode last = nullptr;
    for (const auto& [launch, block] : sequence.steps) {
      void* parameter = &sequence.blocks[block.begin];
      const KernelNode node{launch.code->function, launch.grid, launch.block, launch.shared_bytes, &parameter};
      CUgraphNode before = last;
      context_.call(&Driver::add_kernel_node, &last, graph, before ? &before : nullptr, before ? 1U : 0U, &node);
    }
    context_.call(&Driver::instantiate_graph, &made, graph, 0U);
  });
  attempt([&] { context_.call(&Driver::destroy_graph, graph); });
  if (error) std::rethrow_exception(error);
  return made;
}

// The driver keeps a graph that is destroyed until its launches have run.
void Sequences::remember() {
  Sequence spare;
  if (known_.size() == max_known_sequences) {
    if (CUgraphExec graph = known_.back().graph)
      attempt([&] { context_.call_as_guest(&Driver::destroy_executable_graph, graph); });
    spare = {std::move(known_.back().steps), std::move(known_.back().blocks)};
    known_.pop_back();
  }
  known_.push_front(std::exchange(current_, std::move(spare)));
}

void Sequences::begin_anew() {
  current_.steps.clear();
  current_.blocks.clear();
  current_.codes.clear();
  issued_ = 0;
  is_replay_ = false;
}

}  // namespace heddle::cuda
