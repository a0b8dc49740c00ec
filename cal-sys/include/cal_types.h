/* The types of the ABI of CAL 1.4, under the names that programs know them by. */
#ifndef GPU_HL_CAL_TYPES_H
#define GPU_HL_CAL_TYPES_H

typedef char CALchar;
typedef int CALint;
typedef unsigned int CALuint;
typedef float CALfloat;

/* The runtime's handles. Zero is never one. */
typedef CALuint CALdevice;
typedef CALuint CALcontext;
typedef CALuint CALresource;
typedef CALuint CALmem;
typedef CALuint CALmodule;
typedef CALuint CALfunc;
typedef CALuint CALname;
typedef CALuint CALevent;

/* The compiler's handles: an object is one shader for one target, and an image is linked from objects. */
typedef struct CALobjectRec *CALobject;
typedef struct CALimageRec *CALimage;

/* Is given a disassembly, piece by piece. */
typedef void (*CALLogFunction)(const char *text);
typedef void *CALextproc;

typedef enum {
    CAL_FALSE = 0,
    CAL_TRUE = 1,
} CALboolean;

typedef enum {
    CAL_RESULT_OK = 0,
    CAL_RESULT_ERROR = 1,
    CAL_RESULT_INVALID_PARAMETER = 2,
    CAL_RESULT_NOT_SUPPORTED = 3,
    CAL_RESULT_ALREADY = 4,
    CAL_RESULT_NOT_INITIALIZED = 5,
    CAL_RESULT_BAD_HANDLE = 6,
    CAL_RESULT_BAD_NAME_TYPE = 7,
    CAL_RESULT_PENDING = 8,
    CAL_RESULT_BUSY = 9,
    CAL_RESULT_WARNING = 10,
} CALresult;

/* An element's channels: their kind, their bits and their number. */
typedef enum {
    CAL_FORMAT_UNORM_INT8_1 = 0,
    CAL_FORMAT_UNORM_INT8_2 = 1,
    CAL_FORMAT_UNORM_INT8_4 = 2,
    CAL_FORMAT_UNORM_INT16_1 = 3,
    CAL_FORMAT_UNORM_INT16_2 = 4,
    CAL_FORMAT_UNORM_INT16_4 = 5,
    CAL_FORMAT_UNORM_INT32_4 = 6,
    CAL_FORMAT_SNORM_INT8_4 = 7,
    CAL_FORMAT_SNORM_INT16_1 = 8,
    CAL_FORMAT_SNORM_INT16_2 = 9,
    CAL_FORMAT_SNORM_INT16_4 = 10,
    CAL_FORMAT_FLOAT32_1 = 11,
    CAL_FORMAT_FLOAT32_2 = 12,
    CAL_FORMAT_FLOAT32_4 = 13,
    CAL_FORMAT_FLOAT64_1 = 14,
    CAL_FORMAT_FLOAT64_2 = 15,
    CAL_FORMAT_UNORM_INT32_1 = 16,
    CAL_FORMAT_UNORM_INT32_2 = 17,
    CAL_FORMAT_SNORM_INT8_1 = 18,
    CAL_FORMAT_SNORM_INT8_2 = 19,
    CAL_FORMAT_SNORM_INT32_1 = 20,
    CAL_FORMAT_SNORM_INT32_2 = 21,
    CAL_FORMAT_SNORM_INT32_4 = 22,
    CAL_FORMAT_UNSIGNED_INT8_1 = 23,
    CAL_FORMAT_UNSIGNED_INT8_2 = 24,
    CAL_FORMAT_UNSIGNED_INT8_4 = 25,
    CAL_FORMAT_SIGNED_INT8_1 = 26,
    CAL_FORMAT_SIGNED_INT8_2 = 27,
    CAL_FORMAT_SIGNED_INT8_4 = 28,
    CAL_FORMAT_UNSIGNED_INT16_1 = 29,
    CAL_FORMAT_UNSIGNED_INT16_2 = 30,
    CAL_FORMAT_UNSIGNED_INT16_4 = 31,
    CAL_FORMAT_SIGNED_INT16_1 = 32,
    CAL_FORMAT_SIGNED_INT16_2 = 33,
    CAL_FORMAT_SIGNED_INT16_4 = 34,
    CAL_FORMAT_UNSIGNED_INT32_1 = 35,
    CAL_FORMAT_UNSIGNED_INT32_2 = 36,
    CAL_FORMAT_UNSIGNED_INT32_4 = 37,
    CAL_FORMAT_SIGNED_INT32_1 = 38,
    CAL_FORMAT_SIGNED_INT32_2 = 39,
    CAL_FORMAT_SIGNED_INT32_4 = 40,
    CAL_FORMAT_UNORM_SHORT_565 = 41,
    CAL_FORMAT_UNORM_SHORT_555 = 42,
    CAL_FORMAT_UNORM_INT10_3 = 43,
    CAL_FORMAT_FLOAT16_1 = 44,
    CAL_FORMAT_FLOAT16_2 = 45,
    CAL_FORMAT_FLOAT16_4 = 46,
} CALformat;

/* Chips. Cypress is the Radeon HD 5800 series. */
typedef enum {
    CAL_TARGET_600 = 0,
    CAL_TARGET_610 = 1,
    CAL_TARGET_630 = 2,
    CAL_TARGET_670 = 3,
    CAL_TARGET_7XX = 4,
    CAL_TARGET_770 = 5,
    CAL_TARGET_710 = 6,
    CAL_TARGET_730 = 7,
    CAL_TARGET_CYPRESS = 8,
    CAL_TARGET_JUNIPER = 9,
    CAL_TARGET_REDWOOD = 10,
    CAL_TARGET_CEDAR = 11,
    CAL_TARGET_WRESTLER = 14,
    CAL_TARGET_CAYMAN = 15,
    CAL_TARGET_BARTS = 17,
} CALtarget;

/* Bits. A global buffer is linear, not tiled; only remote memory can be cacheable. */
typedef enum {
    CAL_RESALLOC_GLOBAL_BUFFER = 1,
    CAL_RESALLOC_CACHEABLE = 2,
} CALresallocflags;

typedef enum {
    CAL_LANGUAGE_IL = 1,
} CALlanguage;

typedef enum {
    CAL_PROGRAM_TYPE_PS = 0,
    CAL_PROGRAM_TYPE_CS = 1,
} CALCLprogramType;

typedef enum {
    CAL_EXT_D3D9 = 0x1001,
    CAL_EXT_D3D10 = 0x1003,
    CAL_EXT_COUNTERS = 0x1004,
    CAL_EXT_DOMAIN_PARAMS = 0x1005,
    CAL_EXT_RES_CREATE = 0x1006,
    CAL_EXT_COMPUTE_SHADER = 0x1007,
    CAL_EXT_SAMPLER_PARAM = 0x1008,
} CALextid;

typedef enum {
    CAL_SAMPLER_PARAM_DEFAULT = 0,
    CAL_SAMPLER_PARAM_MIN_FILTER = 1,
    CAL_SAMPLER_PARAM_MAG_FILTER = 2,
    CAL_SAMPLER_PARAM_WRAP_S = 3,
    CAL_SAMPLER_PARAM_WRAP_T = 4,
    CAL_SAMPLER_PARAM_WRAP_R = 5,
    CAL_SAMPLER_PARAM_BORDER_COLOR = 6,
} CALsamplerParameter;

/* The two filters are numbered in opposite orders. Resources have no mipmaps, so those filters are left out. */
typedef enum {
    CAL_SAMPLER_MIN_LINEAR = 0,
    CAL_SAMPLER_MIN_NEAREST = 1,
} CALsamplerParamMinFilter;

typedef enum {
    CAL_SAMPLER_MAG_NEAREST = 0,
    CAL_SAMPLER_MAG_LINEAR = 1,
} CALsamplerParamMagFilter;

typedef enum {
    CAL_SAMPLER_WRAP_REPEAT = 0,
    CAL_SAMPLER_WRAP_MIRRORED_REPEAT = 1,
    CAL_SAMPLER_WRAP_CLAMP_TO_EDGE = 2,
    CAL_SAMPLER_WRAP_MIRROR_CLAMP_TO_EDGE_EXT = 3,
    CAL_SAMPLER_WRAP_CLAMP = 4,
    CAL_SAMPLER_WRAP_MIRROR_CLAMP_EXT = 5,
    CAL_SAMPLER_WRAP_CLAMP_TO_BORDER = 6,
    CAL_SAMPLER_WRAP_MIRROR_CLAMP_TO_BORDER_EXT = 7,
} CALsamplerParamWrapMode;

typedef struct {
    CALtarget target;
    CALuint maxResource1DWidth, maxResource2DWidth, maxResource2DHeight;
} CALdeviceinfo;

/* The caller sets struct_size. Memory is in MiB and clocks are in MHz. The alignments are those of a resource over
 * the user's memory: of its width in elements, and of its address in bytes. */
typedef struct {
    CALuint struct_size;
    CALtarget target;
    CALuint localRAM, uncachedRemoteRAM, cachedRemoteRAM;
    CALuint engineClock, memoryClock;
    CALuint wavefrontSize, numberOfSIMD;
    CALboolean doublePrecision, localDataShare, globalDataShare, globalGPR, computeShader, memExport;
    CALuint pitch_alignment, surface_alignment;
    CALuint numberOfUAVs;
    CALboolean bUAVMemExport, b3dProgramGrid;
    CALuint numberOfShaderEngines, targetRevision;
    CALuint totalVisibleHeap, totalInvisibleHeap, totalDirectHeap, totalCoherentHeap;
    CALuint totalRemoteSharedHeap, totalCachedRemoteSharedHeap;
} CALdeviceattribs;

/* The caller sets struct_size. Memory is in MiB. */
typedef struct {
    CALuint struct_size;
    CALuint availLocalRAM, availUncachedRemoteRAM, availCachedRemoteRAM;
    CALuint availVisibleHeap, availInvisibleHeap, availDirectHeap, availCoherentHeap;
    CALuint availRemoteSharedHeap, availCachedRemoteSharedHeap;
    CALuint largestBlockVisibleHeap, largestBlockInvisibleHeap;
    CALuint largestBlockRemoteHeap, largestBlockCachedRemoteHeap;
    CALuint largestBlockDirectHeap, largestBlockCoherentHeap;
    CALuint largestBlockRemoteSharedHeap, largestBlockCachedRemoteSharedHeap;
} CALdevicestatus;

/* The rectangle that a pixel shader runs over. */
typedef struct {
    CALuint x, y, width, height;
} CALdomain;

typedef struct {
    CALuint width, height, depth;
} CALdomain3D;

/* A launch of a compute shader: gridSize groups of gridBlock threads. */
typedef struct {
    CALfunc func;
    CALdomain3D gridBlock, gridSize;
    CALuint flags;
} CALprogramGrid;

typedef struct {
    CALprogramGrid *gridArray;
    CALuint num, flags;
} CALprogramGridArray;

typedef struct {
    CALuint maxScratchRegsNeeded, numSharedGPRUser, numSharedGPRTotal;
    CALboolean eCsSetupMode;
    CALuint numThreadPerGroup, numThreadPerGroupX, numThreadPerGroupY, numThreadPerGroupZ;
    CALuint totalNumThreadGroup, numWavefrontPerSIMD;
    CALboolean isMaxNumWavePerSIMD, setBufferForNumGroup;
    CALuint wavefrontSize;
    CALuint numGPRsAvailable, numGPRsUsed;
    CALuint LDSSizeAvailable, LDSSizeUsed;
    CALuint stackSizeAvailable, stackSizeUsed;
} CALfuncInfo;

#endif
