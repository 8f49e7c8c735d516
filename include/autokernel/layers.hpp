// The ops of neural networks, in C++. docs/layers.md defines each one.
#pragma once

#include "autokernel/autokernel.hpp"
