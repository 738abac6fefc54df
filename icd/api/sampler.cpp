// Samplers.
#include "icd/core/sampler.h"
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/capabilities.h"

namespace heddle::icd {
namespace {

cl_sampler make_sampler(Context& context, const Sampling& sampling, std::vector<cl_sampler_properties> properties) {
  require(has_images, CL_INVALID_OPERATION, "images are not supported");
  require(sampling.normalized <= CL_TRUE, CL_INVALID_VALUE, "{} is not a cl_bool", sampling.normalized);
  require(sampling.addressing >= CL_ADDRESS_NONE && sampling.addressing <= CL_ADDRESS_MIRRORED_REPEAT, CL_INVALID_VALUE,
          "{:#x} is not an addressing mode", sampling.addressing);
  require(sampling.filter == CL_FILTER_NEAREST || sampling.filter == CL_FILTER_LINEAR, CL_INVALID_VALUE,
          "{:#x} is not a filter mode", sampling.filter);
  return create<Sampler>(context, sampling, std::move(properties));
}

cl_sampler create_sampler(cl_context handle, cl_bool normalized, cl_addressing_mode addressing, cl_filter_mode filter,
                          cl_int* status) {
  return guarded("clCreateSampler", handle, status,
                 [&](Context& context) { return make_sampler(context, {normalized, addressing, filter}, {}); });
}

cl_sampler create_sampler_with_properties(cl_context handle, const cl_sampler_properties* properties, cl_int* status) {
  return guarded("clCreateSamplerWithProperties", handle, status, [&](Context& context) {
    Sampling sampling;
    auto copy = read_properties(properties, CL_INVALID_VALUE, [&](auto name, auto value) {
      cl_uint* field = name == CL_SAMPLER_NORMALIZED_COORDS ? &sampling.normalized
                       : name == CL_SAMPLER_ADDRESSING_MODE ? &sampling.addressing
                       : name == CL_SAMPLER_FILTER_MODE     ? &sampling.filter
                                                            : nullptr;
      if (field) *field = static_cast<cl_uint>(value);
      return field && *field == value;
    });
    return make_sampler(context, sampling, std::move(copy));
  });
}

cl_int get_sampler_info(cl_sampler handle, cl_sampler_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetSamplerInfo", handle, [&](const Sampler& sampler) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_SAMPLER_REFERENCE_COUNT: return answer.as<cl_uint>(sampler.reported_references());
      case CL_SAMPLER_CONTEXT: return answer.as<cl_context>(sampler.context().handle());
      case CL_SAMPLER_NORMALIZED_COORDS: return answer.as<cl_bool>(sampler.sampling.normalized);
      case CL_SAMPLER_ADDRESSING_MODE: return answer.as<cl_addressing_mode>(sampler.sampling.addressing);
      case CL_SAMPLER_FILTER_MODE: return answer.as<cl_filter_mode>(sampler.sampling.filter);
      case CL_SAMPLER_PROPERTIES: return answer.list<cl_sampler_properties>(sampler.properties);
      default: refuse_query(name);
    }
  });
}

}  // namespace

void add_sampler_entries(cl_icd_dispatch& table) {
  table.clCreateSampler = create_sampler;
  table.clCreateSamplerWithProperties = create_sampler_with_properties;
  table.clGetSamplerInfo = get_sampler_info;
  table.clRetainSampler = [](cl_sampler sampler) { return retain("clRetainSampler", sampler); };
  table.clReleaseSampler = [](cl_sampler sampler) { return release("clReleaseSampler", sampler); };
}

}  // namespace heddle::icd
