import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Random;
import java.util.stream.Stream;
import org.autokernel.demo.Photo;

/** Drives examples/mobile. The argument is a pattern that its report must match. */
public final class PhotoTest {
  private static final int WIDTH = 217;
  private static final int HEIGHT = 130;
  private static final int BYTES = WIDTH * HEIGHT * 4;
  private static final ByteBuffer INPUT = ByteBuffer.allocateDirect(BYTES);
  private static final ByteBuffer OUTPUT = ByteBuffer.allocateDirect(BYTES);

  private static void require(boolean holds, String problem) {
    if (!holds) throw new AssertionError(problem);
  }

  private static int at(int x, int y, int channel) {
    int column = Math.max(0, Math.min(x, WIDTH - 1));
    int row = Math.max(0, Math.min(y, HEIGHT - 1));
    return INPUT.get((row * WIDTH + column) * 4 + channel) & 255;
  }

  private static int sharpened(int x, int y, int c) {
    int around = at(x - 1, y, c) + at(x + 1, y, c) + at(x, y - 1, c) + at(x, y + 1, c);
    return c == 3 ? at(x, y, c) : Math.max(0, Math.min(2 * at(x, y, c) - around / 4, 255));
  }

  private static String sharpenAFrame(Photo photo, int seed) {
    Random random = new Random(seed);
    for (int i = 0; i < BYTES; ++i) INPUT.put(i, (byte) random.nextInt());
    String report = photo.sharpen(INPUT, OUTPUT, WIDTH, HEIGHT);
    for (int i = 0; i < BYTES; ++i) {
      int expected = sharpened(i / 4 % WIDTH, i / 4 / WIDTH, i % 4);
      require((OUTPUT.get(i) & 255) == expected, "byte " + i + " is not " + expected);
    }
    return report;
  }

  // A grey frame that is white on the left. Turned clockwise, that side is the top, between two bars.
  private static void prepareAFrame(Photo photo) {
    ByteBuffer frame = ByteBuffer.allocateDirect(64 * 32 * 3 / 2);
    for (int i = 0; i < frame.capacity(); ++i) frame.put(i, (byte) (i >= 64 * 32 ? 128 : i % 64 < 32 ? 255 : 51));
    ByteBuffer tensor = ByteBuffer.allocateDirect(3 * 32 * 32 * 4).order(ByteOrder.nativeOrder());
    photo.toTensor(frame, 64, 32, 1, tensor, 32);
    for (int i = 0; i < 3 * 32 * 32; ++i) {
      float expected = i % 32 < 8 || i % 32 >= 24 ? 0 : i / 32 % 32 < 16 ? 1 : 0.2f;
      require(Math.abs(tensor.getFloat(4 * i) - expected) < 1e-5, "value " + i + " is not " + expected);
    }
    refuses(() -> photo.toTensor(frame, 64, 34, 1, tensor, 32), "frame is too small");
    refuses(() -> photo.toTensor(frame, 64, 32, 1, tensor, 33), "tensor is too small");
  }

  private static void refuses(Runnable call, String cause) {
    try {
      call.run();
    } catch (IllegalArgumentException | IllegalStateException refusal) {
      require(refusal.getMessage().contains(cause), refusal + " lacks: " + cause);
      return;
    }
    throw new AssertionError("accepted, although " + cause);
  }

  private static void check(File cache, String pattern) {
    Photo photo = new Photo(cache.getPath());
    for (int frame = 0; frame < 2; ++frame) {
      String report = sharpenAFrame(photo, frame);
      System.out.println(report);
      if (report.startsWith("No OpenCL") && pattern.startsWith("OpenCL")) {
        String required = String.valueOf(System.getenv("AUTOKERNEL_TEST_REQUIRE"));
        require(!required.contains("opencl"), "OpenCL is required");
        System.out.println("Skipped: there is no OpenCL device");
        return;
      }
      require(report.replace('\n', ' ').matches(pattern), "the report does not match " + pattern);
      require((cache.list().length > 0) == report.startsWith("OpenCL"), "the cache is not used");
    }
    prepareAFrame(photo);
    refuses(() -> photo.sharpen(INPUT, OUTPUT, WIDTH, HEIGHT + 1), "input is too small");
    refuses(() -> photo.sharpen(INPUT, OUTPUT, 1 << 30, 1 << 30), "input is too small");
    refuses(() -> photo.sharpen(INPUT, OUTPUT, -1, HEIGHT), "the image is -1 by");
    refuses(() -> photo.sharpen(INPUT, ByteBuffer.allocate(BYTES), 1, 1), "not a direct buffer");
    refuses(() -> photo.sharpen(null, OUTPUT, 1, 1), "not a direct buffer");
    refuses(() -> photo.sharpen(INPUT, OUTPUT.asReadOnlyBuffer(), 1, 1), "read-only");
    refuses(() -> photo.sharpen(INPUT, INPUT, WIDTH, HEIGHT), "overlap");
    refuses(() -> new Photo(null), "cacheDirectory is null");
    photo.close();
    photo.close();
    refuses(() -> photo.sharpen(INPUT, OUTPUT, WIDTH, HEIGHT), "closed");
  }

  public static void main(String[] arguments) throws Exception {
    Path cache = Files.createTempDirectory("photo");
    try {
      check(cache.toFile(), arguments[0]);
    } finally {
      try (Stream<Path> paths = Files.walk(cache)) {
        paths.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
      }
    }
  }
}
