// Does not compile: the test looks for the message that explains each line. task_test.cpp has the other mistakes.
#include <string>

#include "heddle/heddle.h"

heddle::TaskType<heddle::Vector<int>> no_mode("");
heddle::TaskType<const std::string&> reference("");
heddle::TaskType<heddle::Write<heddle::Vector<const int>>> writes_const("");
heddle::Vector<std::string> not_bytes(1);
