/* Status codes and error messages. */
#ifndef AUTOKERNEL_STATUS_H
#define AUTOKERNEL_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ak_status {
  AK_OK = 0,
  AK_INVALID_ARGUMENT = 1,
  AK_UNSUPPORTED = 2, /* A valid call that no kernel on this device can run. */
  AK_TOO_LARGE = 3,
  AK_UNAVAILABLE = 4, /* A missing driver, device or instruction set. */
  AK_OUT_OF_MEMORY = 5,
  AK_DEVICE_ERROR = 6,
  AK_CHECK_FAILED = 7, /* ak_verify found a wrong result. */
  AK_INTERNAL_ERROR = 8
} ak_status;

/* The size of every message buffer, with its terminator. */
#define AK_MESSAGE_SIZE 512

/* Why this thread's last failed call failed. Valid until its next failure. */
const char* ak_last_error(void);

/* For an op's own C functions. */
void ak_set_last_error(const char* message);

const char* ak_version(void);

#ifdef __cplusplus
}
#endif
#endif
