#include "benchmark/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "benchmark/sizes.h"
#include "support/text.h"

namespace heddle::benchmark {
namespace {

constexpr std::string_view local_prefix = "local:";
constexpr std::string_view rows_prefix = "rows:";
constexpr std::size_t most_queues = 16;
constexpr std::size_t most_replayed = 100'000;

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> text, Values&&... values) {
  throw std::invalid_argument(fmt::format(text, std::forward<Values>(values)...));
}

std::size_t parse_count(std::string_view word) {
  const std::size_t count = parse_number<std::size_t>(word).value_or(0);
  if (count == 0) refuse("'{}' is not a whole number above 0, written out in digits", word);
  return count;
}

std::vector<std::size_t> parse_range(const std::string& word) {
  std::vector<std::size_t> sizes;
  std::istringstream parts(word + 'x');
  for (std::string part; std::getline(parts, part, 'x');) {
    sizes.push_back(parse_number<std::size_t>(part).value_or(0));
    if (sizes.back() == 0 || sizes.size() > 3)
      refuse("'{}' is not N, NxM or NxMxK, with whole numbers above 0 written out in digits", word);
  }
  return sizes;
}

// The words of a line of the host's part, up to a comment.
class Words {
 public:
  explicit Words(const std::string& line) : words_(words_in(line)) {
    const auto is_comment = [](const std::string& word) { return word.starts_with("//") || word.starts_with('#'); };
    words_.erase(std::ranges::find_if(words_, is_comment), words_.end());
  }

  bool has_more() const { return taken_ < words_.size(); }

  std::string take(const char* what) {
    if (!has_more()) refuse("{} is missing", what);
    return words_[taken_++];
  }

 private:
  std::vector<std::string> words_;
  std::size_t taken_ = 0;
};

// Calls `read` with the words of each line that starts with `mark`, and adds the line's number to its complaint.
template <class Read>
void read_lines(const std::string& source, std::string_view mark, Read read) {
  std::istringstream lines(source);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      if (line.starts_with(mark)) read(Words(line.substr(mark.size())));
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(fmt::format("line {}: {}", number, error.what()));
    }
  }
}

std::optional<Memory> memory_named(const std::string& verb) {
  if (verb == "buffer") return Memory::buffer;
  if (verb == "host") return Memory::pageable;
  return verb == "pinned" ? std::optional(Memory::pinned) : std::nullopt;
}

// Reads the `//!` lines at one scale.
class HostPart {
 public:
  HostPart(const std::string& source, const ScaledSizes& sizes, double factor)
      : workload_{.source = source, .scale = factor}, sizes_(sizes) {
    // A launch may come before the buffers that it names.
    read_lines(source, "//!", [this](Words words) {
      if (const auto memory = memory_named(words.take("the first word"))) read_array(words, *memory);
    });
    read_lines(source, "//!", [this](Words words) { read_other(words); });
    if (workload_.checks.empty()) throw std::runtime_error("there is no check line");
  }

  const Workload& workload() const { return workload_; }

 private:
  std::size_t scaled(std::size_t number) const { return sizes_.scaled(number, workload_.scale); }

  static void expect_end(Words& words) {
    if (words.has_more()) refuse("'{}' is a word too many", words.take(""));
  }

  void read_array(Words& words, Memory memory) {
    const std::map<std::string, Element> elements = {
        {"uchar", Element::u8}, {"uint", Element::u32}, {"float", Element::f32}, {"double", Element::f64}};
    Array& array = workload_.arrays[words.take("the buffer's name")];
    const auto element = elements.find(words.take("the type"));
    if (element == elements.end()) refuse("the type is not uchar, uint, float or double");
    array = {element->second, scaled(parse_count(words.take("the count"))), memory};
    expect_end(words);
  }

  void read_other(Words& words) {
    const std::string verb = words.take("the first word");
    if (memory_named(verb)) return;
    if (verb == "setup" || verb == "launch")
      (verb == "setup" ? workload_.setup : workload_.timed).push_back(read_launch(words));
    else if (verb == "read" || verb == "write")
      workload_.timed.push_back({.transfer = read_transfer(words, verb == "read"), .queue = queue_});
    else if (verb == "queue")
      read_queue(words);
    else if (verb == "replay")
      read_replay(words);
    else if (verb == "finish")
      workload_.timed.emplace_back();
    else if (verb == "repeat")
      workload_.repeat = scaled(parse_count(words.take("the count")));
    else if (verb == "check")
      read_check(words);
    else
      refuse(
          "the first word is not buffer, host, pinned, setup, launch, read, write, queue, replay, finish, repeat or "
          "check");
    expect_end(words);
  }

  const Array& array_named(const std::string& name, bool is_buffer) const {
    const auto found = workload_.arrays.find(name);
    if (found == workload_.arrays.end() || (found->second.memory == Memory::buffer) != is_buffer)
      refuse("'{}' is not {}", name, is_buffer ? "a buffer" : "a host or pinned array");
    return found->second;
  }

  Transfer read_transfer(Words& words, bool is_read) const {
    Transfer transfer{is_read, words.take("the buffer's name"), words.take("the host array's name")};
    const Array& buffer = array_named(transfer.buffer, true);
    const Array& host = array_named(transfer.host, false);
    if (buffer.element != host.element) refuse("'{}' and '{}' differ in type", transfer.buffer, transfer.host);
    const std::string way = words.has_more() ? words.take("the way") : "";
    if (way.starts_with(rows_prefix)) {
      transfer.way = Transfer::Way::rectangle;
      transfer.rows = scaled(parse_count(way.substr(rows_prefix.size())));
      if (buffer.count % transfer.rows != 0 || host.count % transfer.rows != 0)
        refuse("'{}' and '{}' are not both {} whole rows", transfer.buffer, transfer.host, transfer.rows);
      if (host.count > buffer.count) refuse("'{}' has longer rows than '{}'", transfer.host, transfer.buffer);
    } else {
      if (way == "async" || way == "map")
        transfer.way = way == "map" ? Transfer::Way::map : Transfer::Way::async;
      else if (!way.empty())
        refuse("'{}' is not async, map or rows:COUNT", way);
      if (buffer.count != host.count) refuse("'{}' and '{}' differ in size", transfer.buffer, transfer.host);
    }
    transfer.buffer_pitch = buffer.count / transfer.rows * buffer.element_bytes();
    transfer.host_pitch = host.count / transfer.rows * host.element_bytes();
    return transfer;
  }

  void read_queue(Words& words) {
    const std::size_t number = parse_count(words.take("the queue's number"));
    if (number > most_queues) refuse("'{}' is more than {} queues", number, most_queues);
    queue_ = number - 1;
    workload_.queues = std::max(workload_.queues, number);
  }

  void read_replay(Words& words) {
    const std::size_t count = parse_count(words.take("the count"));
    std::vector<Step>& timed = workload_.timed;
    const auto is_launch_here = [&](const Step& step) { return !step.kernel.empty() && step.queue == queue_; };
    if (timed.empty() || !std::ranges::all_of(timed, is_launch_here))
      refuse("the timed lines before a replay must be launches on its queue");
    if (count > most_replayed / timed.size()) refuse("'{}' makes more than {} launches", count, most_replayed);
    Step replay{.queue = queue_};
    for (std::size_t turn = 0; turn < count; ++turn)
      replay.replayed.insert(replay.replayed.end(), timed.begin(), timed.end());
    timed = {replay};
  }

  void read_check(Words& words) {
    const std::string name = words.take("the buffer's name");
    if (!workload_.arrays.contains(name)) refuse("there is no buffer '{}'", name);
    const std::string word = words.has_more() ? words.take("the share") : "0";
    const double share = parse_number<double>(word).value_or(-1);
    if (share < 0 || share > 1) refuse("'{}' is not a share from 0 to 1, written as 0.5 is", word);
    workload_.checks[name] = share;
  }

  Step read_launch(Words& words) const {
    Step step{words.take("the kernel's name"), parse_range(words.take("the global size"))};
    step.queue = queue_;
    if (const std::string local = words.take("the local size"); local != "-") step.local = parse_range(local);
    if (!step.local.empty() && step.local.size() != step.global.size())
      refuse("the global and local sizes have different numbers of dimensions");
    for (auto* range : {&step.global, &step.local})
      for (std::size_t& size : *range) size = scaled(size);
    while (words.has_more()) step.arguments.push_back(read_argument(words.take("an argument")));
    return step;
  }

  // The size of a local argument stays.
  std::string read_argument(const std::string& word) const {
    if (workload_.arrays.contains(word) && workload_.arrays.at(word).memory != Memory::buffer)
      refuse("'{}' is host memory, which a kernel cannot take", word);
    if (workload_.arrays.contains(word) || local_bytes(word)) return word;
    number_bits(word);
    const auto number = parse_number<std::uint32_t>(word);
    if (!number || scaled(*number) == *number) return word;
    if (scaled(*number) > std::numeric_limits<std::int32_t>::max())
      refuse("the argument {} grows too large for an int at this scale", word);
    return std::to_string(scaled(*number));
  }

  Workload workload_;
  const ScaledSizes& sizes_;
  std::size_t queue_ = 0;  // Of the lines that follow.
};

void note_launches(const std::vector<Step>& steps, ScaledSizes& sizes) {
  for (const Step& step : steps) {
    note_launches(step.replayed, sizes);
    for (std::size_t axis = 0; axis < step.global.size(); ++axis)
      sizes.note_launch(step.global[axis], step.local.empty() ? 1 : step.local[axis]);
  }
}

}  // namespace

Workload parse_workload(const std::string& source, double scale) {
  ScaledSizes sizes;
  read_lines(source, "//*", [&](Words words) {
    for (bool is_first = true; words.has_more(); is_first = false) {
      const std::string word = words.take("a number");
      if (is_first && (word.front() < '0' || word.front() > '9')) return;  // A comment, such as a row of stars.
      sizes.add(word);
    }
  });
  const HostPart as_written(source, sizes, 1);
  note_launches(as_written.workload().setup, sizes);
  note_launches(as_written.workload().timed, sizes);
  return HostPart(source, sizes, sizes.nearest_factor(scale)).workload();
}

std::optional<std::size_t> local_bytes(const std::string& argument) {
  if (!argument.starts_with(local_prefix)) return std::nullopt;
  return parse_count(argument.substr(local_prefix.size()));
}

std::uint32_t number_bits(const std::string& argument) {
  std::string_view digits = argument;
  if (argument.find('.') != std::string::npos) {
    if (digits.ends_with('f') || digits.ends_with('F')) digits.remove_suffix(1);
    if (const auto real = parse_number<float>(digits)) return std::bit_cast<std::uint32_t>(*real);
  }
  if (const auto whole = parse_number<std::int32_t>(digits)) return static_cast<std::uint32_t>(*whole);
  if (const auto whole = parse_number<std::uint32_t>(digits)) return *whole;
  refuse("'{}' is not a buffer, local:BYTES, a 32-bit int in digits, or a float with a point", argument);
}

}  // namespace heddle::benchmark
