#include "compiler/check/bugs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace heddle::compiler::checking {
namespace {

std::string_view deed_name(Deed deed, bool is_copy = false) {
  switch (deed) {
    case Deed::read: return is_copy ? "an async copy's read" : "a read";
    case Deed::write: return is_copy ? "an async copy's write" : "a write";
    case Deed::atomic_read: return "an atomic read";
    case Deed::atomic_write: return "an atomic write";
  }
  return {};
}

class Describer {
 public:
  Describer(const Bug& bug, const char* texts) : bug_(bug), texts_(texts) {}

  // The list starts and ends with an empty text.
  std::string_view text(Text id) const {
    const char* at = texts_;
    for (auto skip = static_cast<unsigned>(id); skip != 0 && (at == texts_ || *at); --skip) at += std::strlen(at) + 1;
    return at;
  }

  Report operator()(const StrayAccess& access) const {
    const std::string deed =
        fmt::format("{} of {} byte{}", deed_name(access.deed), access.bytes, access.bytes == 1 ? "" : "s");
    const auto in = [&](const Object& object) {
      return fmt::format("{}, which has {} bytes", where(access.address, object), object.size);
    };
    const std::string_view name = text(access.object.name());
    if (access.address < null_page_bytes && access.object.begin == 0)
      return about(name, fmt::format("{} through a null pointer{}{}", deed, name.empty() ? "" : ", ", name));
    if (!name.empty()) return about(name, fmt::format("{} at {}", deed, in(access.object)));
    return about(name, fmt::format("{} at {:#x}, outside all of the kernel's memory{}", deed, access.address,
                                   access.nearest ? "; that is " + in(*access.nearest) : ""));
  }

  Report operator()(const ForbiddenWrite& write) const {
    return about(text(write.object.name()), fmt::format("a write at {}, which was created with CL_MEM_READ_ONLY",
                                                        where(write.address, write.object)));
  }

  Report operator()(const Divergence& divergence) const {
    if (!divergence.elsewhere) return about("", "a barrier that some of its group do not reach");
    const auto& [line, item] = *divergence.elsewhere;
    return about("",
                 fmt::format("a barrier that work-item ({}) of its group does not reach: it {}", fmt::join(item, ", "),
                             line == Text::none ? "has ended" : fmt::format("waits at {}", text(line))));
  }

  Report operator()(const Race& race) const {
    const Stamp& other = race.conflict.stamp;
    const bool is_copy = other.item == Stamp::copier;
    const auto [first, second] = std::minmax({text(bug_.place.line), text(other.line)});
    return {
        fmt::format("{} {} {}", first, second, other.line == Text::unknown_line ? text(race.object.name()) : ""),
        fmt::format("a data race: {} at {}, and {} by {}work-item ({}) at {}, {}", deed_name(race.deed, race.is_copy),
                    where(race.conflict.address, race.object), deed_name(race.conflict.deed, is_copy),
                    is_copy ? "the group of " : "", fmt::join(race.other_item, ", "), text(other.line), gap_in(race))};
  }

  Report operator()(const UninitialisedRead& read) const {
    constexpr std::array<std::string_view, 4> needs{"decides a branch", "is used in an address",
                                                    "is given to an atomic function", "is written to global memory"};
    const std::string_view name = text(read.variable);
    return about(name,
                 fmt::format("an uninitialised read of {}, whose value {} at {}", name.empty() ? "local memory" : name,
                             needs.at(static_cast<std::size_t>(read.need)), text(read.needed_at)));
  }

 private:
  // Where there are no lines, the variable tells one bug from another.
  Report about(std::string_view variable, std::string message) const {
    return {std::string(bug_.place.line == Text::unknown_line ? variable : text(bug_.place.line)), std::move(message)};
  }

  std::string where(std::uint64_t address, const Object& object) const {
    if (object.name() == Text::none) return fmt::format("{:#x}", address);
    return fmt::format("offset {} of {}", static_cast<std::int64_t>(address - object.begin), text(object.name()));
  }

  static std::string gap_in(const Race& race) {
    switch (race.gap) {
      case Race::Gap::no_barrier: return "with no barrier between";
      case Race::Gap::other_group: return "in another work-group";
      case Race::Gap::copy_not_awaited: return "with no wait_group_events between";
      case Race::Gap::flag_missing: break;
    }
    return fmt::format("and the barrier between lacks CLK_{}_MEM_FENCE",
                       race.space == Space::local ? "LOCAL" : "GLOBAL");
  }

  const Bug& bug_;
  const char* texts_;
};

}  // namespace

Report describe(const Bug& bug, std::string_view kernel, const char* texts) {
  const Describer describer(bug, texts);
  const Report report = std::visit(describer, bug.kind);
  return {fmt::format("{} {} {}", kernel, bug.kind.index(), report.key),
          fmt::format("{}: kernel '{}', work-item ({}): {}",
                      bug.place.line == Text::none ? "at its end" : describer.text(bug.place.line), kernel,
                      fmt::join(bug.place.item, ", "), report.message)};
}

}  // namespace heddle::compiler::checking
