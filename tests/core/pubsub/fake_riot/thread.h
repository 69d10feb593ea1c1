#pragma once

#define IS_ACTIVE(macro) 0
#define KERNEL_PID_UNDEF 0
#define thread_getpid()  1
#define irq_is_in()      0

typedef int kernel_pid_t;
