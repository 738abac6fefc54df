// The Unix-domain socket by which the processes of a program reach the relay. It is in Linux's abstract namespace, so
// it leaves no file, and both ends make sure that the other is the same user's.
#pragma once

#include <unistd.h>

#include <string_view>
#include <utility>

namespace heddle::mpi {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (*this) close(number_);
  }

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Neither it nor those that it accepts block. Throws std::system_error.
Descriptor listen_as(std::string_view run);
// These two give nothing if nobody is there, or another user is.
Descriptor accept_from(const Descriptor& listener);
Descriptor connect_to(std::string_view run);

}  // namespace heddle::mpi
