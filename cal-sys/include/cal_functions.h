/* The functions of the ABI of CAL 1.4. They follow cal_types.h, or else AMD's headers: a C compiler then refuses any
 * signature that differs from AMD's. */

/* libaticalrt */

CALresult calInit(void);
CALresult calShutdown(void);
CALresult calGetVersion(CALuint *major, CALuint *minor, CALuint *build);
const CALchar *calGetErrorString(void);

CALresult calDeviceGetCount(CALuint *count);
CALresult calDeviceGetInfo(CALdeviceinfo *info, CALuint ordinal);
CALresult calDeviceGetAttribs(CALdeviceattribs *attributes, CALuint ordinal);
CALresult calDeviceGetStatus(CALdevicestatus *status, CALdevice device);
CALresult calDeviceOpen(CALdevice *device, CALuint ordinal);
CALresult calDeviceClose(CALdevice device);

/* Widths and pitches count elements. */
CALresult calResAllocLocal1D(CALresource *resource, CALdevice device, CALuint width, CALformat format, CALuint flags);
CALresult calResAllocLocal2D(CALresource *resource, CALdevice device, CALuint width, CALuint height, CALformat format,
                             CALuint flags);
CALresult calResAllocRemote1D(CALresource *resource, CALdevice *devices, CALuint count, CALuint width,
                              CALformat format, CALuint flags);
CALresult calResAllocRemote2D(CALresource *resource, CALdevice *devices, CALuint count, CALuint width, CALuint height,
                              CALformat format, CALuint flags);
CALresult calResFree(CALresource resource);
CALresult calResMap(void **address, CALuint *pitch, CALresource resource, CALuint flags);
CALresult calResUnmap(CALresource resource);

CALresult calCtxCreate(CALcontext *context, CALdevice device);
CALresult calCtxDestroy(CALcontext context);
CALresult calCtxGetMem(CALmem *memory, CALcontext context, CALresource resource);
CALresult calCtxReleaseMem(CALcontext context, CALmem memory);
CALresult calCtxSetMem(CALcontext context, CALname name, CALmem memory);

/* Work may wait in its context until that is flushed, or one of its events is asked about. */
CALresult calCtxRunProgram(CALevent *event, CALcontext context, CALfunc function, const CALdomain *domain);
CALresult calCtxRunProgramGrid(CALevent *event, CALcontext context, CALprogramGrid *grid);
CALresult calCtxRunProgramGridArray(CALevent *event, CALcontext context, CALprogramGridArray *grids);
CALresult calMemCopy(CALevent *event, CALcontext context, CALmem source, CALmem destination, CALuint flags);
CALresult calCtxFlush(CALcontext context);
CALresult calCtxIsEventDone(CALcontext context, CALevent event);

CALresult calImageRead(CALimage *image, const void *bytes, CALuint size);
CALresult calImageFree(CALimage image);
CALresult calModuleLoad(CALmodule *module, CALcontext context, CALimage image);
CALresult calModuleUnload(CALcontext context, CALmodule module);
CALresult calModuleGetEntry(CALfunc *function, CALcontext context, CALmodule module, const CALchar *text);
CALresult calModuleGetName(CALname *name, CALcontext context, CALmodule module, const CALchar *text);
CALresult calModuleGetFuncInfo(CALfuncInfo *info, CALcontext context, CALmodule module, CALfunc function);

CALresult calExtSupported(CALextid extension);
CALresult calExtGetVersion(CALuint *major, CALuint *minor, CALextid extension);
CALresult calExtGetProc(CALextproc *address, CALextid extension, const CALchar *text);

/* libaticalcl */

CALresult calclGetVersion(CALuint *major, CALuint *minor, CALuint *build);
const CALchar *calclGetErrorString(void);
CALresult calclCompile(CALobject *object, CALlanguage language, const CALchar *source, CALtarget target);
CALresult calclAssembleObject(CALobject *object, CALCLprogramType kind, const CALchar *source, CALtarget target);
CALresult calclLink(CALimage *image, CALobject *objects, CALuint count);
CALresult calclFreeObject(CALobject object);
CALresult calclFreeImage(CALimage image);
void calclDisassembleObject(const CALobject *object, CALLogFunction log);
void calclDisassembleImage(CALimage image, CALLogFunction log);
CALresult calclImageGetSize(CALuint *size, CALimage image);
CALresult calclImageWrite(void *bytes, CALuint size, CALimage image);

/* No library exports these: calExtGetProc gives their addresses. */

CALresult calResCreate1D(CALresource *resource, CALdevice device, void *memory, CALuint width, CALformat format,
                         CALuint size, CALuint flags);
CALresult calResCreate2D(CALresource *resource, CALdevice device, void *memory, CALuint width, CALuint height,
                         CALformat format, CALuint size, CALuint flags);
CALresult calCtxSetSamplerParams(CALcontext context, CALname name, CALsamplerParameter parameter, void *values);
CALresult calCtxGetSamplerParams(CALcontext context, CALname name, CALsamplerParameter parameter, void *values);
CALresult calCtxWaitForEvents(CALcontext context, CALevent *events, CALuint count, CALuint flags);

/* Not AMD's. CAL has no names for devices, so this is how a software driver says that it is one. */
const CALchar *calSoftwareDeviceName(void);
