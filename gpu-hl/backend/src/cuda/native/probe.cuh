
// Follows a program's source, to learn the types of its kernels' parameters. Each type becomes one number, which shows
// in the mangled name of an instance of `gpu_hl_name`. The names are ones that no macro of the program's is likely to have.

// The class of its numbers times 16, and their size times 256.
template <class GpuHlT> struct gpu_hl_number { enum { gpu_hl_code = 0 }; };
#define GPU_HL_NUMBER(type, scalar, class) \
    template <> struct gpu_hl_number<type> { enum { gpu_hl_code = class << 4 | sizeof(scalar) << 8 }; };
#define GPU_HL_VECTORS(prefix, scalar, class) \
    GPU_HL_NUMBER(scalar, scalar, class) GPU_HL_NUMBER(prefix##2, scalar, class) \
    GPU_HL_NUMBER(prefix##3, scalar, class) GPU_HL_NUMBER(prefix##4, scalar, class)
GPU_HL_VECTORS(char, signed char, 1) GPU_HL_VECTORS(uchar, unsigned char, 2)
GPU_HL_VECTORS(short, short, 1) GPU_HL_VECTORS(ushort, unsigned short, 2)
GPU_HL_VECTORS(int, int, 1) GPU_HL_VECTORS(uint, unsigned int, 2)
GPU_HL_VECTORS(float, float, 3)
GPU_HL_NUMBER(long, long, 1) GPU_HL_NUMBER(unsigned long, long, 2)
GPU_HL_NUMBER(long long, long long, 1) GPU_HL_NUMBER(unsigned long long, long long, 2)
GPU_HL_NUMBER(longlong2, long long, 1) GPU_HL_NUMBER(ulonglong2, long long, 2)
GPU_HL_NUMBER(double, double, 3) GPU_HL_NUMBER(double2, double, 3)
GPU_HL_NUMBER(char, char, 4) GPU_HL_NUMBER(bool, bool, 4)

// That, with its alignment from bit 16 and its size from bit 32. An incomplete type, such as `void`, has neither.
template <class GpuHlT, class = char> struct gpu_hl_type { static const unsigned long long gpu_hl_code = 0; };
template <class GpuHlT> struct gpu_hl_type<GpuHlT, decltype((char)sizeof(GpuHlT))> {
    static const unsigned long long gpu_hl_code = (unsigned long long)gpu_hl_number<GpuHlT>::gpu_hl_code
        | (unsigned long long)alignof(GpuHlT) << 16 | (unsigned long long)sizeof(GpuHlT) << 32;
};

// That, with bit 0 for a pointer, and bit 1 if it points at what is `const`.
template <class GpuHlT> struct gpu_hl_param : gpu_hl_type<GpuHlT> {};
#define GPU_HL_POINTER(qualifiers, bits) \
    template <class GpuHlT> struct gpu_hl_param<qualifiers GpuHlT*> { \
        static const unsigned long long gpu_hl_code = gpu_hl_type<GpuHlT>::gpu_hl_code | bits; \
    };
GPU_HL_POINTER(, 1) GPU_HL_POINTER(volatile, 1) GPU_HL_POINTER(const, 3) GPU_HL_POINTER(const volatile, 3)
template <class GpuHlT> struct gpu_hl_param<GpuHlT* __restrict__> : gpu_hl_param<GpuHlT*> {};
template <class GpuHlT> struct gpu_hl_param<GpuHlT&> : gpu_hl_param<GpuHlT*> {};

template <unsigned long long...> struct gpu_hl_codes {};
template <class... GpuHlT> __device__ gpu_hl_codes<gpu_hl_param<GpuHlT>::gpu_hl_code...> gpu_hl_of(void (*)(GpuHlT...));
template <class> __global__ void gpu_hl_name() {}
