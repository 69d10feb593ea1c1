#pragma once

#define irq_disable()      0
#define irq_restore(state) ((void)(state))
