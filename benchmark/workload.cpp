#include "benchmark/workload.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace heddle::benchmark {
namespace {

template <class T>
T next(std::istream& words) {
  T value{};
  if (!(words >> value)) throw std::invalid_argument("a word is missing or is not a number");
  return value;
}

std::vector<std::size_t> parse_range(const std::string& text) {
  std::vector<std::size_t> sizes;
  std::istringstream parts(text == "-" ? "" : text);
  for (std::string part; std::getline(parts, part, 'x');) {
    std::istringstream number(part);
    sizes.push_back(next<std::size_t>(number));
  }
  return sizes;
}

Step parse_launch(std::istream& words) {
  Step step{next<std::string>(words), parse_range(next<std::string>(words)), parse_range(next<std::string>(words)), {}};
  for (std::string argument; words >> argument;) step.arguments.push_back(argument);
  return step;
}

void parse_line(std::istream& words, Workload& workload) {
  const auto verb = next<std::string>(words);
  if (verb == "buffer") {
    const std::map<std::string, Element> elements = {
        {"uchar", Element::u8}, {"uint", Element::u32}, {"float", Element::f32}, {"double", Element::f64}};
    Array& array = workload.arrays[next<std::string>(words)];
    const auto element = elements.find(next<std::string>(words));
    if (element == elements.end()) throw std::invalid_argument("the type is not uchar, uint, float or double");
    array = {element->second, next<std::size_t>(words)};
  } else if (verb == "setup" || verb == "launch") {
    (verb == "setup" ? workload.setup : workload.timed).push_back(parse_launch(words));
  } else if (verb == "finish") {
    workload.timed.emplace_back();
  } else if (verb == "repeat") {
    workload.repeat = next<std::size_t>(words);
  } else if (verb == "check") {
    const auto name = next<std::string>(words);
    if (!workload.arrays.contains(name)) throw std::invalid_argument("there is no such buffer");
    words >> workload.checks[name];
  } else {
    throw std::invalid_argument("the first word is not buffer, setup, launch, finish, repeat or check");
  }
}

using Substitutes = std::map<std::string, std::string>;

Substitutes scaled_numbers(const std::string& source, double scale) {
  Substitutes scaled;
  const std::size_t start = source.find("\n//*");
  if (start == std::string::npos) return scaled;
  std::istringstream words(source.substr(start + 4, source.find('\n', start + 1) - start - 4));
  for (std::size_t number = 0; words >> number;) {
    int power = 1;
    if (words.peek() == '^') words.ignore() >> power;
    scaled[std::to_string(number)] =
        fmt::format("{:.0f}", std::ceil(static_cast<double>(number) * std::pow(scale, power)));
  }
  return scaled;
}

// The size of a local argument stays.
std::string substitute(const std::string& line, const Substitutes& substitutes) {
  std::string result;
  for (std::size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    end = std::min(line.find_first_of(" \t\rx", start), line.size());
    const std::string word = line.substr(start, end - start);
    result += (substitutes.contains(word) ? substitutes.at(word) : word) + line.substr(end, 1);
  }
  return result;
}

}  // namespace

Workload parse_workload(std::string source, double scale) {
  if (source.starts_with("\xEF\xBB\xBF")) source.erase(0, 3);
  Workload workload{.source = std::move(source)};
  const Substitutes scaled = scaled_numbers(workload.source, scale);
  std::istringstream lines(workload.source);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (!line.starts_with("//!")) continue;
    std::istringstream words(substitute(line.substr(3), scaled));
    try {
      parse_line(words, workload);
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(fmt::format("line {}: {}", number, error.what()));
    }
  }
  if (workload.checks.empty()) throw std::runtime_error("there is no check line");
  return workload;
}

std::optional<std::size_t> local_bytes(const std::string& argument) {
  constexpr std::string_view prefix = "local:";
  if (!argument.starts_with(prefix)) return std::nullopt;
  return std::stoul(argument.substr(prefix.size()));
}

std::uint32_t number_bits(const std::string& argument) {
  return argument.find('.') != std::string::npos ? std::bit_cast<std::uint32_t>(std::stof(argument))
                                                 : static_cast<std::uint32_t>(std::stoi(argument));
}

bool agree(const std::vector<double>& ours, const std::vector<double>& theirs, Element element, double share) {
  const auto count = static_cast<double>(theirs.size());
  double tolerance = 0;
  if (element == Element::f32 || element == Element::f64)
    for (const double value : theirs) tolerance += 1e-3 * std::abs(value) / count;
  double different = 0;
  for (std::size_t i = 0; i < theirs.size(); ++i) different += std::abs(ours.at(i) - theirs[i]) <= tolerance ? 0 : 1;
  return different <= share * count;
}

}  // namespace heddle::benchmark
