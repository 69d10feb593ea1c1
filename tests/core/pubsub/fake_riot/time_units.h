#pragma once

#define MS_PER_SEC 1000U
