package org.autokernel.demo;

import java.nio.ByteBuffer;

/** Prepares and sharpens images on the phone's GPU, or on its CPU where OpenCL cannot be used. */
public final class Photo implements AutoCloseable {
  static {
    System.loadLibrary("photo");
  }

  private long context;

  /** Compiled kernels are kept in {@code cacheDirectory}: pass the app's getCodeCacheDir(). */
  public Photo(String cacheDirectory) {
    context = open(cacheDirectory);
  }

  /**
   * Sharpens RGBA pixels, as Bitmap.copyPixelsToBuffer() writes them, into {@code output}. Both
   * buffers must be direct, and are used from their start. Alpha is copied as it is.
   *
   * @return the OpenCL platform and driver version, and what ran
   */
  public synchronized String sharpen(ByteBuffer input, ByteBuffer output, int width, int height) {
    if (context == 0) throw new IllegalStateException("this Photo is closed");
    if (output.isReadOnly()) throw new IllegalArgumentException("output is read-only");
    return sharpen(context, input, output, width, height);
  }

  /**
   * Turns a camera's NV21 frame upright by {@code turns} quarter turns clockwise, and fits it into a
   * model's input: three planes of {@code side} by {@code side} floats from 0 to 1, in the native
   * byte order. Both buffers must be direct.
   *
   * @return the same report
   */
  public synchronized String toTensor(
      ByteBuffer frame, int width, int height, int turns, ByteBuffer tensor, int side) {
    if (context == 0) throw new IllegalStateException("this Photo is closed");
    if (tensor.isReadOnly()) throw new IllegalArgumentException("tensor is read-only");
    return toTensor(context, frame, width, height, turns, tensor, side);
  }

  @Override
  public synchronized void close() {
    close(context);
    context = 0;
  }

  private static native long open(String cacheDirectory);

  private static native String sharpen(
      long context, ByteBuffer input, ByteBuffer output, int width, int height);

  private static native String toTensor(
      long context, ByteBuffer frame, int width, int height, int turns, ByteBuffer tensor, int side);

  private static native void close(long context);
}
