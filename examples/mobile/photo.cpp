// The native methods of org.autokernel.demo.Photo.
#include <jni.h>

#include <autokernel/autokernel.hpp>

namespace ak = autokernel;

namespace {

// A C++ exception must not unwind into the JVM.
template <class Work>
auto or_java_exception(JNIEnv* env, Work&& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    if (env->ExceptionCheck() == JNI_TRUE) return {};
    const auto* ours = dynamic_cast<const ak::Error*>(&error);
    const bool bad_input = ours != nullptr && ours->status() == AK_INVALID_ARGUMENT;
    env->ThrowNew(env->FindClass(bad_input ? "java/lang/IllegalArgumentException"
                                           : "java/lang/RuntimeException"),
                  error.what());
    return {};
  }
}

std::string text_of(JNIEnv* env, jstring string) {
  if (string == nullptr) ak::reject("cacheDirectory is null");
  const char* letters = env->GetStringUTFChars(string, nullptr);
  if (letters == nullptr) throw std::bad_alloc();
  std::string text = letters;
  env->ReleaseStringUTFChars(string, letters);
  return text;
}

void* memory_of(JNIEnv* env, const char* name, jobject buffer, int64_t width, int64_t height,
                int64_t bits_per_pixel) {
  if (width <= 0 || height <= 0) ak::reject("the image is ", width, " by ", height);
  void* pixels = buffer != nullptr ? env->GetDirectBufferAddress(buffer) : nullptr;
  if (pixels == nullptr) ak::reject(name, " is not a direct buffer");
  if (env->GetDirectBufferCapacity(buffer) * 8 / bits_per_pixel < width * height) {
    ak::reject(name, " is too small for ", width, " by ", height, " pixels");
  }
  return pixels;
}

ak::Tensor rgba(JNIEnv* env, const char* name, jobject buffer, int64_t width, int64_t height) {
  return {memory_of(env, name, buffer, width, height, 32), AK_U8, {height, width, 4}};
}

std::string describe(const ak_device_info& device, const ak::Report& report) {
  std::string text = "No OpenCL device";
  if (device.backend == AK_BACKEND_OPENCL) {
    text = ak::concat("OpenCL platform ", device.platform, ", driver ", device.driver_version);
  }
  text += ak::concat("\nRan ", report.kernel);
  return report.fell_back() ? ak::concat(text, " because ", report.fallback_reason) : text;
}

}  // namespace

extern "C" {

// The context keeps its built kernels, so one serves every frame.
JNIEXPORT jlong JNICALL Java_org_autokernel_demo_Photo_open(JNIEnv* env, jclass, jstring cache) {
  return or_java_exception(env, [&] {
    const std::string directory = text_of(env, cache);
    ak::ContextOptions options(AK_BACKEND_OPENCL);
    options.cache_directory = directory.c_str();
    return reinterpret_cast<jlong>(new ak::Context(options));
  });
}

JNIEXPORT jstring JNICALL Java_org_autokernel_demo_Photo_sharpen(JNIEnv* env, jclass, jlong handle,
                                                                 jobject input, jobject output,
                                                                 jint width, jint height) {
  return or_java_exception(env, [&] {
    const auto& context = *reinterpret_cast<const ak::Context*>(handle);
    const ak::Tensor from = rgba(env, "input", input, width, height);
    const ak::Tensor to = rgba(env, "output", output, width, height);
    // Dense rows suit the fastest kernels, so alpha is sharpened too, and then put back.
    const ak::Report report = ak::sharpen(context, from, to);
    context.copy(from.sliced(2, 3, 1), to.sliced(2, 3, 1));
    return env->NewStringUTF(describe(context.device(), report).c_str());
  });
}

JNIEXPORT jstring JNICALL Java_org_autokernel_demo_Photo_toTensor(JNIEnv* env, jclass, jlong handle,
                                                                  jobject frame, jint width,
                                                                  jint height, jint turns,
                                                                  jobject tensor, jint side) {
  return or_java_exception(env, [&] {
    const auto& context = *reinterpret_cast<const ak::Context*>(handle);
    const ak::Tensor from(memory_of(env, "frame", frame, width, height, 12), AK_U8,
                          {int64_t{height} * 3 / 2, width});
    const ak::Tensor to(memory_of(env, "tensor", tensor, side, side, 96), AK_F32, {3, side, side});
    ak::PreprocessOptions options("nv21");
    options.range = "full";  // As Android's cameras give it.
    options.turns = turns;
    options.letterbox = 1;
    std::fill_n(options.scale, 3, 1 / 255.0F);
    const ak::Report report = ak::preprocess(context, {from}, to, options);
    return env->NewStringUTF(describe(context.device(), report).c_str());
  });
}

JNIEXPORT void JNICALL Java_org_autokernel_demo_Photo_close(JNIEnv*, jclass, jlong handle) {
  delete reinterpret_cast<ak::Context*>(handle);
}
}
