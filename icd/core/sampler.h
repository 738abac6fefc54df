// A sampler.
#pragma once

#include <cstdint>
#include <vector>

#include "icd/core/context.h"

namespace heddle::icd {

struct Sampling {
  cl_bool normalized = CL_TRUE;
  cl_addressing_mode addressing = CL_ADDRESS_CLAMP;
  cl_filter_mode filter = CL_FILTER_NEAREST;

  // The CLK_* flags that would declare it in OpenCL C. The addressing modes come in the API's order there.
  std::uint32_t kernel_flags() const {
    return normalized | (addressing - CL_ADDRESS_NONE) << 1 | (filter == CL_FILTER_NEAREST ? 0x10U : 0x20U);
  }
};

class Sampler final : public ContextObject<cl_sampler> {
 public:
  Sampler(Context& context, Sampling sampling, std::vector<cl_sampler_properties> properties)
      : ContextObject(context), sampling(sampling), properties(std::move(properties)) {}

  const Sampling sampling;
  const std::vector<cl_sampler_properties> properties;
};

}  // namespace heddle::icd
