#include "compiler/builtins/printf.h"

#include <fuzzer/FuzzedDataProvider.h>

#include "tests/robustness/fuzz/fuzz.h"

// A format, the kinds of its arguments, and a buffer that a kernel may have written anything into.
void heddle::fuzz(std::string_view input) {
  using namespace compiler;
  using Kind = PrintfArgument::Kind;
  FuzzedDataProvider data(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  const std::string format = data.ConsumeRandomLengthString(100);
  PrintfStrings strings{{format, "text"}, {{{Kind::pointer, 2}}}};
  for (int left = data.ConsumeIntegralInRange(0, 6); left > 0; --left) {
    const Kind kind = data.PickValueInArray({Kind::integer, Kind::real, Kind::pointer});
    strings.calls[0].push_back({kind, kind == Kind::pointer ? 2 : data.PickValueInArray({0U, 1U, 2U, 3U, 16U})});
  }
  // The count, the call and the format's two words. The rest is noise, or else zeros.
  std::vector<std::uint64_t> words{data.ConsumeIntegral<std::uint8_t>(), 0, 0, 0};
  while (data.remaining_bytes() != 0) words.push_back(data.ConsumeIntegral<std::uint64_t>());
  words.resize(std::max<std::size_t>(words.size(), 40));

  const std::string text = format_printf_records(strings, std::as_bytes(std::span(words)));
  const std::string_view plain = std::string_view(format.c_str()).substr(0, format.find('%'));
  expect(text.empty() || text.starts_with(plain), "text before the first % is printed as it is");
}
