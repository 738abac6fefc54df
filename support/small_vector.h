// A vector whose first few elements need no allocation.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>

#include "support/recycled.h"

namespace heddle {

template <class T, std::size_t inline_count>
using SmallVector = boost::container::small_vector<T, inline_count, Recycler<T>>;

}  // namespace heddle
