// Loads, stores, atomics, fences and address conversions. In a step that reaches memory the address is rows[0] plus the
// immediate, and the values are the rows that follow.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "tests/standin/ptx/floats.h"

namespace heddle::standin::ptx {
namespace {

using Word = std::uint64_t;

// Calls `visit(lane, where its access is on the host)`.
template <class Visit>
void for_each_access(const Step& step, Warp& warp, LaneMask lanes, std::uint64_t bytes, Access access, Visit visit) {
  const Lanes& bases = warp[step.rows[0]];
  const Word offset = step.immediate;
  Stretch checked;
  for_each_lane(lanes, [&](unsigned lane) {
    const Word address = bases[lane] + offset;
    if (address - checked.first >= checked.count || (address & (bytes - 1)) != 0)
      checked = warp.spaces().check(step.space, address, bytes, access);
    if (checked.history) note_use(checked, address, bytes, access);
    visit(lane, (checked.bytes ? checked.bytes : warp.frame(lane)) + (address - checked.first));
  });
}

// Calls `move(register, where its element is on the host)`.
template <class T, class Move>
void for_each_element(const Step& step, Warp& warp, LaneMask lanes, Access access, Move move) {
  Lanes& first = warp[step.rows[1]];
  const unsigned count = step.count;
  for_each_access(step, warp, lanes, sizeof(T) * count, access, [&](unsigned lane, std::byte* bytes) {
    move(first[lane], bytes);
    for (unsigned index = 1; index < count; ++index) move(warp[step.rows[index + 1]][lane], bytes + index * sizeof(T));
  });
}

template <class T, Access access>
void load(const Step& step, Warp& warp, LaneMask lanes) {
  for_each_element<T>(step, warp, lanes, access, [](Word& to, const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    to = to_register(value);
  });
}

template <class T>
void store(const Step& step, Warp& warp, LaneMask lanes) {
  for_each_element<T>(step, warp, lanes, Access::write,
                      [](Word from, std::byte* to) { std::memcpy(to, &from, sizeof(T)); });
}

// rows[1] = *address; *address = Update(*address, rows[2], rows[3]).
template <class T, class Update>
void atomic_update(const Step& step, Warp& warp, LaneMask lanes) {
  warp.note_polling();
  for_each_access(step, warp, lanes, sizeof(T), Access::atomic, [&](unsigned lane, std::byte* bytes) {
    const std::atomic_ref target(*reinterpret_cast<T*>(bytes));
    const T b = from_register<T>(warp[step.rows[2]][lane]);
    const T c = from_register<T>(warp[step.rows[3]][lane]);
    T old = target.load();
    while (!target.compare_exchange_weak(old, static_cast<T>(Update()(old, b, c)))) continue;
    warp[step.rows[1]][lane] = to_register(old);
  });
}

void note_polling(const Step&, Warp& warp, LaneMask) { warp.note_polling(); }

// Takes the state space and the address operand, and gives a step without its handler and values.
Step take_address(Instruction& in) {
  Step step{.space = in.take_space()};
  const Operand& operand = in.take_operand();
  if (operand.kind != Operand::address || step.space == Space::reg) in.reject("an address is needed");
  Builder& builder = in.builder();
  const Symbol symbol = operand.name.empty() ? Symbol{step.space} : builder.find(operand.name);
  const bool in_kernel = builder.current.return_address == Row::none;
  if (step.space == Space::param && (symbol.space == Space::local || !in_kernel)) step.space = Space::local;
  if (step.space == Space::generic && symbol.space != Space::reg) step.space = symbol.space;
  if (symbol.space != Space::reg && symbol.space != step.space) in.reject("the variable is in another state space");
  step.rows[0] = symbol.space == Space::reg ? symbol.row : builder.literal(symbol.address);
  step.immediate = operand.number;
  return step;
}

void emit_access(Instruction& in, const Step& access, Step::Handler handler) {
  Step& step = in.emit(handler);
  step.rows = access.rows;
  step.space = access.space;
  step.count = access.count;
  step.immediate = access.immediate;
}

// The host's order is as strong as any that PTX can ask for within a grid, since one thread runs all of it.
bool take_ordering(Instruction& in) {
  in.take_any({"cta", "gpu", "sys"});
  return !in.take_any({"volatile", "relaxed", "acquire", "release", "acq_rel"}).empty();
}

// Takes the vector size and the type, which is given as an integer's.
Type take_elements(Instruction& in, const Operand& values, Step& step, Row (Instruction::*row_of)(const Operand&)) {
  step.count = in.take("v4") ? 4 : in.take("v2") ? 2 : 1;
  const std::span<const Operand> items = values.kind == Operand::list ? values.items : std::span(&values, 1);
  const Type type = in.take_type();
  if (items.size() != step.count || type.bytes * step.count > 16) in.reject("the vector has the wrong size");
  for (std::size_t index = 0; index < items.size(); ++index) step.rows[index + 1] = (in.*row_of)(items[index]);
  return type.kind == Type::floating ? Type{Type::bits, type.bytes} : type;
}

void decode_ld(Instruction& in) {
  const Operand& values = in.take_operand();
  Step step = take_address(in);
  if (take_ordering(in)) in.emit(note_polling);
  const bool noncoherent = step.space == Space::global && in.take("nc");
  in.builder().program.has_noncoherent_loads |= noncoherent;
  in.with_integer<1>(take_elements(in, values, step, &Instruction::destination), [&]<class T>(T) {
    emit_access(in, step, noncoherent ? load<T, Access::noncoherent_read> : load<T, Access::read>);
  });
}

void decode_st(Instruction& in) {
  Step step = take_address(in);
  take_ordering(in);
  in.with_integer<1>(take_elements(in, in.take_operand(), step, &Instruction::source),
                     [&]<class T>(T) { emit_access(in, step, store<std::make_unsigned_t<T>>); });
}

template <class T>
Step::Handler integer_atomic(std::string_view operation) {
  const auto with = []<class Update>(Update) -> Step::Handler { return atomic_update<T, Update>; };
  if (operation == "add") return with([](T a, T b, T) { return Word(a) + Word(b); });
  if (operation == "and") return with([](T a, T b, T) { return a & b; });
  if (operation == "or") return with([](T a, T b, T) { return a | b; });
  if (operation == "xor") return with([](T a, T b, T) { return a ^ b; });
  if (operation == "min") return with([](T a, T b, T) { return std::min(a, b); });
  if (operation == "max") return with([](T a, T b, T) { return std::max(a, b); });
  if (operation == "exch") return with([](T, T b, T) { return b; });
  if (operation == "cas") return with([](T a, T b, T c) { return a == b ? c : a; });
  return nullptr;
}

Step::Handler float_atomic(std::string_view operation, Type type) {
  if (operation != "add" || type.kind != Type::floating || type.bytes < 4) return nullptr;
  if (type.bytes == 8) return atomic_update<double, decltype([](double a, double b, double) { return a + b; })>;
  return atomic_update<float, decltype([](float a, float b, float) { return flushed(flushed(a) + flushed(b)); })>;
}

// Sixteen bits have only these two.
Step::Handler short_atomic(Instruction& in, std::string_view operation, Type type) {
  using Bits = std::uint16_t;
  if (operation == "cas" && type.kind == Type::bits) return integer_atomic<Bits>(operation);
  if (operation != "add" || type.kind != Type::floating || !in.take("noftz")) return nullptr;
  return atomic_update<Bits, decltype([](Bits a, Bits b, Bits) {
                         return half_from_double(double_from_half(a) + double_from_half(b));
                       })>;
}

template <bool has_result>
void decode_atomic(Instruction& in) {
  take_ordering(in);
  const std::string_view operation = in.take_any({"add", "and", "or", "xor", "min", "max", "exch", "cas"});
  const Row result = has_result ? in.take_destination() : in.builder().new_rows(1);
  Step step = take_address(in);
  step.rows[1] = result;
  step.rows[2] = in.take_source();
  step.rows[3] = operation == "cas" ? in.take_source() : Row::none;
  const Type type = in.take_type();
  Step::Handler handler = type.bytes == 2 ? short_atomic(in, operation, type) : float_atomic(operation, type);
  if (!handler && type.bytes != 2)
    in.with_integer<4>(type, [&]<class T>(T) { handler = integer_atomic<T>(operation); });
  if (!handler) in.reject("it lacks a known operation");
  emit_access(in, step, handler);
}

void decode_fence(Instruction& in) {
  const bool old_form = in.name() == "membar";
  if (!old_form) in.take_any({"sc", "acq_rel"});
  if (in.take_any({"cta", old_form ? "gl" : "gpu", "sys"}).empty()) in.reject("it needs a scope");
}

Word take_window(Instruction& in) {
  const Space space = in.take_space();
  if (space < Space::local) in.reject("it needs a state space that has generic addresses");
  return space == Space::shared ? shared_window : space == Space::local ? local_window : 0;
}

void decode_cvta(Instruction& in) {
  const Word window = take_window(in);
  if (!in.take("u64")) in.reject("addresses are .u64");
  in.emit_lanewise(
      [](Word address, Word by) { return address + by; },
      {in.take_destination(), in.take_source(), in.builder().literal(in.take("to") ? 0 - window : window)});
}

void decode_isspacep(Instruction& in) {
  in.emit_lanewise([](Word address, Word wanted) { return window_of(address) == wanted; },
                   {in.take_destination(), in.take_source(), in.builder().literal(take_window(in))});
}

}  // namespace

void add_memory_opcodes(Opcodes& opcodes) {
  opcodes.general.insert({{"ld", decode_ld},
                          {"st", decode_st},
                          {"atom", decode_atomic<true>},
                          {"red", decode_atomic<false>},
                          {"fence", decode_fence},
                          {"membar", decode_fence},
                          {"cvta", decode_cvta},
                          {"isspacep", decode_isspacep}});
}

}  // namespace heddle::standin::ptx
