// The Foundation objects that Metal's methods take and give.
#pragma once

#include <vector>

#include "tests/metal/stand_in/objects.h"

namespace stand_in {

struct String : Object {
  explicit String(std::string value)
      : Object({{"UTF8String", method<&String::utf8>()}}), text(std::move(value)) {}
  const char* utf8() { return text.c_str(); }

  std::string text;
};

inline Object* string_of(std::string text) { return autoreleased(new String(std::move(text))); }

struct Url : Object {
  explicit Url(std::string file) : path(std::move(file)) {}

  std::string path;
};

struct Error : Object {
  explicit Error(std::string value, Count kind = 1)
      : Object({{"localizedDescription", method<&Error::description>()},
                {"code", method<&Error::code>()}}),
        text(std::move(value)),
        number(kind) {}
  Object* description() { return string_of(text); }
  Count code() { return number; }

  std::string text;
  Count number;
};

struct Array : Object {
  Array()
      : Object({{"count", method<&Array::count>()}, {"objectAtIndex:", method<&Array::at>()}}) {}
  Count count() { return items.size(); }
  Object* at(Count index) { return items.at(index).get(); }

  std::vector<Reference<Object>> items;
};

}  // namespace stand_in
