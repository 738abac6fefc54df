// Tries a case on the reference and on Heddle.
#pragma once

#include "support/temporary_folder.h"
#include "tests/differential/reference.h"
#include "tests/differential/subject.h"

namespace heddle::differential {

inline Verdict try_case(const Case& test) {
  const TemporaryFolder folder;
  const Buffers initial = initial_buffers(test.setup);
  const std::variant<Buffers, Verdict> expected = run_reference(test, initial, folder.path());
  if (const auto* refusal = std::get_if<Verdict>(&expected)) return *refusal;
  return run_subject(test, initial, std::get<Buffers>(expected), folder.path());
}

}  // namespace heddle::differential
