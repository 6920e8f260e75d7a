// A small ray tracer for x86-64 Linux. It renders into a pipe, and a second process encodes the rows.
// It uses no C library, so every sample falls in this one binary. -DSLOW builds the regression.

#define WIDTH 800
#define HEIGHT 400
#define SPHERES 3000
#define BOUNCES 3
#define FAR 1e9f
#define NOINLINE __attribute__((noipa))

typedef struct { float x, y, z; } Vec;
typedef struct { Vec origin, direction, inverse; } Ray;
typedef struct { Vec centre; float radius, shine; } Sphere;
typedef struct Node { Vec low, high; struct Node *left, *right; Sphere *sphere; } Node;
typedef struct { float distance; const Sphere *sphere; } Hit;

static Sphere spheres[SPHERES], scratch[SPHERES];
static Node nodes[2 * SPHERES], *root;
static int node_count;
static unsigned seed = 1;
static const Vec lights[] = {{-0.6f, 0.64f, -0.48f}, {0.36f, 0.8f, -0.48f}};

static inline Vec add(Vec a, Vec b) { return (Vec){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec scale(Vec a, float k) { return (Vec){a.x * k, a.y * k, a.z * k}; }
static inline Vec subtract(Vec a, Vec b) { return add(a, scale(b, -1)); }
static inline float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vec unit(Vec a) { return scale(a, 1 / __builtin_sqrtf(dot(a, a))); }
static inline float min(float a, float b) { return a < b ? a : b; }
static inline float max(float a, float b) { return a > b ? a : b; }
static inline float along(Vec a, int axis) { return axis == 0 ? a.x : axis == 1 ? a.y : a.z; }
static inline Ray ray_from(Vec origin, Vec to) { return (Ray){origin, to, {1 / to.x, 1 / to.y, 1 / to.z}}; }

static inline float random_unit(void) {
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) / 16777216.0f;
}

static inline long system_call(long number, long a, long b, long c) {
    __asm__ volatile("xor %%r10d, %%r10d; syscall"
                     : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r10", "r11", "memory");
    return number;
}

// The scene

NOINLINE static void sort_spheres(Sphere *first, int count, int axis) {
    if (count < 2)
        return;
    int half = count / 2;
    sort_spheres(first, half, axis);
    sort_spheres(first + half, count - half, axis);
    for (int i = 0, a = 0, b = half; i < count; i++) {
        int left = b == count || (a < half && along(first[a].centre, axis) < along(first[b].centre, axis));
        scratch[i] = first[left ? a++ : b++];
    }
    for (int i = 0; i < count; i++)
        first[i] = scratch[i];
}

NOINLINE static Node *build_tree(Sphere *first, int count, int axis) {
    Node *node = &nodes[node_count++];
    if (count == 1) {
        Vec reach = {first->radius, first->radius, first->radius};
        *node = (Node){subtract(first->centre, reach), add(first->centre, reach), 0, 0, first};
        return node;
    }
    sort_spheres(first, count, axis);
    Node *a = node->left = build_tree(first, count / 2, (axis + 1) % 3);
    Node *b = node->right = build_tree(first + count / 2, count - count / 2, (axis + 1) % 3);
    node->low = (Vec){min(a->low.x, b->low.x), min(a->low.y, b->low.y), min(a->low.z, b->low.z)};
    node->high = (Vec){max(a->high.x, b->high.x), max(a->high.y, b->high.y), max(a->high.z, b->high.z)};
    return node;
}

NOINLINE static void build_scene(void) {
    for (int i = 0; i < SPHERES; i++) {
        Vec centre = {24 * random_unit() - 12, 16 * random_unit() - 8, 12 + 8 * random_unit()};
        spheres[i] = (Sphere){centre, 0.2f + 0.4f * random_unit(), random_unit()};
    }
    root = build_tree(spheres, SPHERES, 0);
}

// Rays

static inline int hit_box(const Ray *ray, const Node *node, float limit) {
    float near = 0, far = limit;
    for (int axis = 0; axis < 3; axis++) {
        float a = (along(node->low, axis) - along(ray->origin, axis)) * along(ray->inverse, axis);
        float b = (along(node->high, axis) - along(ray->origin, axis)) * along(ray->inverse, axis);
        near = max(near, min(a, b));
        far = min(far, max(a, b));
    }
    return near <= far;
}

NOINLINE static float hit_sphere(const Ray *ray, const Sphere *sphere) {
    Vec offset = subtract(sphere->centre, ray->origin);
    float middle = dot(offset, ray->direction);
    float inside = sphere->radius * sphere->radius - dot(offset, offset) + middle * middle;
    if (inside < 0)
        return FAR;
    float distance = middle - __builtin_sqrtf(inside);
    return distance > 1e-3f ? distance : FAR;
}

// Walks the tree of boxes. With `any` set, the first hit will do.
NOINLINE static Hit find_hit(const Ray *ray, int any) {
    Hit hit = {FAR, 0};
    const Node *pending[32];
    int count = 0;
    pending[count++] = root;
    while (count && !(any && hit.sphere)) {
        const Node *node = pending[--count];
        if (!hit_box(ray, node, hit.distance))
            continue;
        if (node->sphere) {
            float distance = hit_sphere(ray, node->sphere);
            if (distance < hit.distance)
                hit = (Hit){distance, node->sphere};
        } else {
            pending[count++] = node->right;
            pending[count++] = node->left;
        }
    }
    return hit;
}

#ifdef SLOW
NOINLINE static int scan_spheres(const Ray *ray, int count) {
    int found = 0;
    for (int i = 0; i < count; i++)
        found += hit_sphere(ray, &spheres[i]) < FAR;
    return found;
}
#endif

NOINLINE static int in_shadow(Vec point, Vec light) {
    Ray ray = ray_from(point, light);
#ifdef SLOW
    if (scan_spheres(&ray, SPHERES / 10))
        return 1;
#endif
    return find_hit(&ray, 1).sphere != 0;
}

NOINLINE static float marble(Vec point) {
    float sum = 0;
    for (int octave = 1; octave <= 24; octave++) {
        float wave = dot(point, (Vec){octave, 0.5f * octave, 2}) + sum;
        sum += (wave - (int)wave) / octave;
    }
    return 0.7f + 0.05f * sum;
}

NOINLINE static float direct_light(Vec point, Vec normal) {
    float light = 0.1f;
    for (int i = 0; i < 2; i++)
        if (dot(normal, lights[i]) > 0 && !in_shadow(point, lights[i]))
            light += 0.5f * dot(normal, lights[i]);
    return light;
}

static float trace_ray(const Ray *ray, int bounces);

NOINLINE static float reflection(const Ray *ray, Vec point, Vec normal, int bounces) {
    Ray mirrored = ray_from(point, subtract(ray->direction, scale(normal, 2 * dot(ray->direction, normal))));
    return trace_ray(&mirrored, bounces - 1);
}

NOINLINE static float shade(const Ray *ray, Hit hit, int bounces) {
    Vec point = add(ray->origin, scale(ray->direction, hit.distance));
    Vec normal = unit(subtract(point, hit.sphere->centre));
    float light = marble(point) * direct_light(point, normal);
    if (bounces && hit.sphere->shine > 0.6f)
        light += 0.5f * reflection(ray, point, normal, bounces);
    return light;
}

NOINLINE static float trace_ray(const Ray *ray, int bounces) {
    Hit hit = find_hit(ray, 0);
    return hit.sphere ? shade(ray, hit, bounces) : 0.3f + 0.2f * ray->direction.y;
}

NOINLINE static void render_row(float *row, int y) {
    for (int x = 0; x < WIDTH; x++) {
        Ray ray = ray_from((Vec){0, 0, 0}, unit((Vec){x - WIDTH / 2 + 0.5f, HEIGHT / 2 - y + 0.5f, 500}));
        row[x] = trace_ray(&ray, BOUNCES);
    }
}

NOINLINE static void render(int output) {
    static float row[WIDTH];
    build_scene();
    for (int y = 0; y < HEIGHT; y++) {
        render_row(row, y);
        system_call(1, output, (long)row, sizeof row);  // write
    }
}

// The encoder

NOINLINE static void blur(const float *row, float *out, int radius) {
    for (int x = 0; x < WIDTH; x++) {
        float sum = 0;
        for (int at = x - radius; at <= x + radius; at++)
            sum += at >= 0 && at < WIDTH ? row[at] : 0;
        out[x] = sum / (2 * radius + 1);
    }
}

NOINLINE static void add_glow(float *row) {
    static float glow[WIDTH];
    blur(row, glow, 120);
    for (int x = 0; x < WIDTH; x++)
        row[x] += 0.2f * glow[x];
}

NOINLINE static unsigned crc32(unsigned crc, const void *data, int size) {
    for (const unsigned char *byte = data; size--; byte++) {
        crc ^= *byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xEDB88320 & -(crc & 1));
    }
    return crc;
}

NOINLINE static unsigned encode_row(float *row, unsigned crc) {
    static float smooth[WIDTH];
    add_glow(row);
    blur(row, smooth, 16);
    return crc32(crc, smooth, sizeof smooth);
}

NOINLINE static void encode(int input) {
    static float row[WIDTH];
    system_call(157, 15, (long)"encoder", 0);  // prctl(PR_SET_NAME)
    for (int y = 0; y < HEIGHT && system_call(0, input, (long)row, sizeof row) > 0; y++)  // read
        seed = encode_row(row, seed);
}

NOINLINE int main(void) {
    int ends[2];
    system_call(22, (long)ends, 0, 0);  // pipe
    if (system_call(57, 0, 0, 0) == 0) {  // fork
        system_call(3, ends[1], 0, 0);  // close
        encode(ends[0]);
    } else {
        render(ends[1]);
        system_call(61, -1, 0, 0);  // wait4
    }
    return 0;
}

__asm__(".text; .globl _start; .type _start, @function; _start:"
        "xor %ebp, %ebp; call main; mov %eax, %edi; mov $60, %eax; syscall;"  // exit
        ".size _start, . - _start");
