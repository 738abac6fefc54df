// The entry points of features that Heddle does not have. Each gives the error that the specification has for that.
#include <tuple>

#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/program.h"

namespace heddle::icd {
namespace {

// A call's name as a template's argument, since an entry point cannot capture it.
template <size_t length>
struct Name {
  constexpr Name(const char (&name)[length]) { std::copy_n(name, length, text); }
  char text[length];
};

template <Name call, cl_int code, class Result, class First, class... Rest>
void refuse_in(Result (*&slot)(First, Rest...)) {
  slot = [](First first, [[maybe_unused]] Rest... rest) -> Result {
    const auto refusal = [](Object&) { refuse(code, "Heddle does not have this feature"); };
    cl_int status = CL_SUCCESS;
    if constexpr (requires { typename ObjectOf<First>; })
      status = guarded(call.text, first, refusal);
    else
      status = guarded(call.text, or_default(nullptr), refusal);
    if constexpr (std::is_same_v<Result, cl_int>) {
      return status;
    } else {
      if (cl_int* errcode_ret = std::get<sizeof...(Rest) - 1>(std::tie(rest...))) *errcode_ret = status;
      return nullptr;
    }
  };
}

// Direct3D's slots have no types outside Windows, and no loader there calls them.
cl_int direct3d() { return CL_INVALID_OPERATION; }

}  // namespace

void add_absent_entries(cl_icd_dispatch& table) {
#define REFUSE(call, code) refuse_in<#call, code>(table.call)
  REFUSE(clCreatePipe, CL_INVALID_OPERATION);
  REFUSE(clGetPipeInfo, CL_INVALID_MEM_OBJECT);
  REFUSE(clSetDefaultDeviceCommandQueue, CL_INVALID_OPERATION);
  REFUSE(clSetProgramReleaseCallback, CL_INVALID_OPERATION);
  REFUSE(clCreateSubDevicesEXT, CL_INVALID_OPERATION);

  // No context is made from an OpenGL one.
  REFUSE(clCreateFromGLBuffer, CL_INVALID_CONTEXT);
  REFUSE(clCreateFromGLTexture, CL_INVALID_CONTEXT);
  REFUSE(clCreateFromGLTexture2D, CL_INVALID_CONTEXT);
  REFUSE(clCreateFromGLTexture3D, CL_INVALID_CONTEXT);
  REFUSE(clCreateFromGLRenderbuffer, CL_INVALID_CONTEXT);
  REFUSE(clCreateEventFromGLsyncKHR, CL_INVALID_CONTEXT);
  REFUSE(clEnqueueAcquireGLObjects, CL_INVALID_CONTEXT);
  REFUSE(clEnqueueReleaseGLObjects, CL_INVALID_CONTEXT);
  REFUSE(clGetGLObjectInfo, CL_INVALID_GL_OBJECT);
  REFUSE(clGetGLTextureInfo, CL_INVALID_GL_OBJECT);
  REFUSE(clGetGLContextInfoKHR, CL_INVALID_OPERATION);
  REFUSE(clCreateFromEGLImageKHR, CL_INVALID_OPERATION);
  REFUSE(clCreateEventFromEGLSyncKHR, CL_INVALID_OPERATION);
  REFUSE(clEnqueueAcquireEGLObjectsKHR, CL_INVALID_OPERATION);
  REFUSE(clEnqueueReleaseEGLObjectsKHR, CL_INVALID_OPERATION);
#undef REFUSE

  for (void** slot :
       {&table.clGetDeviceIDsFromD3D10KHR, &table.clCreateFromD3D10BufferKHR, &table.clCreateFromD3D10Texture2DKHR,
        &table.clCreateFromD3D10Texture3DKHR, &table.clEnqueueAcquireD3D10ObjectsKHR,
        &table.clEnqueueReleaseD3D10ObjectsKHR, &table.clGetDeviceIDsFromD3D11KHR, &table.clCreateFromD3D11BufferKHR,
        &table.clCreateFromD3D11Texture2DKHR, &table.clCreateFromD3D11Texture3DKHR,
        &table.clEnqueueAcquireD3D11ObjectsKHR, &table.clEnqueueReleaseD3D11ObjectsKHR,
        &table.clCreateFromDX9MediaSurfaceKHR, &table.clGetDeviceIDsFromDX9MediaAdapterKHR,
        &table.clEnqueueAcquireDX9MediaSurfacesKHR, &table.clEnqueueReleaseDX9MediaSurfacesKHR})
    *slot = reinterpret_cast<void*>(direct3d);
}

}  // namespace heddle::icd
