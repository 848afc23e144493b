#pragma once

#include "backends/cpu/peak.h"
