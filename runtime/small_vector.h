// A vector whose first few elements need no allocation.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>

namespace heddle::runtime {

template <class T, std::size_t inline_count>
using SmallVector = boost::container::small_vector<T, inline_count>;

}  // namespace heddle::runtime
