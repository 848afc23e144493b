#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <cstring>
#include <stdexcept>
#include <string>

#include "veery/error.h"

namespace veery::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>);

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}
PyArray_Descr* as_descr(nb::handle object) {
  return reinterpret_cast<PyArray_Descr*>(object.ptr());
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object builtin_dtype(int type_number) {
  return checked(reinterpret_cast<PyObject*>(PyArray_DescrFromType(type_number)));
}

[[noreturn]] void refuse_type(const TensorInfo& input, const char* role, nb::handle given) {
  throw Error(ErrorKind::invalid_argument, role + (" '" + input.name) + "' takes " +
                                               std::string(name_of(input.type.dtype)) + ", not " +
                                               nb::str(given).c_str());
}

nb::object new_array(const TensorView& like, void* data, int flags) {
  return checked(PyArray_NewFromDescr(&PyArray_Type, as_descr(numpy_dtype(like.dtype()).release()),
                                      like.shape.rank(), like.shape.begin(), nullptr, data, flags,
                                      nullptr));
}

nb::object dense_array(nb::handle value) {
  nb::object source = nb::borrow(value);
  if (PyArray_CheckExact(value.ptr())) {
    if (PyArray_ISCARRAY_RO(as_array(value))) return source;
  } else if (!nb::hasattr(value, "__array__") && nb::hasattr(value, "__dlpack__")) {
    source = nb::module_::import_("numpy").attr("from_dlpack")(value);
  }
  return checked(PyArray_CheckFromAny(source.ptr(), nullptr, 0, 0,
                                      NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED, nullptr));
}

void require_type(nb::handle array, const TensorInfo& tensor, const char* role) {
  PyArray_Descr* given = PyArray_DESCR(as_array(array));
  if (!PyArray_EquivTypes(given, as_descr(numpy_dtype(tensor.type.dtype)))) {
    refuse_type(tensor, role, reinterpret_cast<PyObject*>(given));
  }
}

TensorView view_of(nb::handle object, const TensorType& type) {
  PyArrayObject* array = as_array(object);
  const std::span<const int64_t> dims(PyArray_DIMS(array), PyArray_NDIM(array));
  return {&type, Shape(dims), PyArray_DATA(array)};
}

// Of a tensor buffer, which must have room for the array `moved`.
void* buffer_start(nb::handle buffer, nb::handle moved) {
  if (!PyArray_Check(buffer.ptr()) || !PyArray_ISCONTIGUOUS(as_array(buffer))) {
    throw std::runtime_error("the tensor buffer has been destroyed");
  }
  PyArray_Descr* type = PyArray_DESCR(as_array(moved));
  const bool plain = type->kind == 'i' || type->kind == 'u' || type->kind == 'b' ||
                     type->type_num == NPY_FLOAT32 || type->type_num == NPY_FLOAT16;
  if (PyDataType_REFCHK(type) ||
      (!plain && !PyArray_EquivTypes(type, PyArray_DESCR(as_array(buffer))))) {
    throw nb::value_error(nb::str("a tensor buffer of {} cannot be used as {}")
                              .format(buffer.attr("dtype"), moved.attr("dtype"))
                              .c_str());
  }
  const size_t size = PyArray_NBYTES(as_array(buffer));
  const size_t needed = PyArray_NBYTES(as_array(moved));
  if (needed > size) {
    throw std::runtime_error("the tensor buffer has " + std::to_string(size) + " bytes, not " +
                             std::to_string(needed));
  }
  return PyArray_DATA(as_array(buffer));
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

nb::object numpy_dtype(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return builtin_dtype(NPY_FLOAT32);
    case DType::float16:
      return builtin_dtype(NPY_FLOAT16);
    case DType::bfloat16:
      return nb::module_::import_("numpy").attr("dtype")(
          nb::module_::import_("ml_dtypes").attr("bfloat16"));
    case DType::float64:
      return builtin_dtype(NPY_FLOAT64);
    case DType::int8:
    case DType::int4:
    case DType::int2:
      return builtin_dtype(NPY_INT8);
    case DType::int16:
      return builtin_dtype(NPY_INT16);
    case DType::int32:
    case DType::resource:
      return builtin_dtype(NPY_INT32);
    case DType::int64:
      return builtin_dtype(NPY_INT64);
    case DType::uint8:
    case DType::uint4:
      return builtin_dtype(NPY_UINT8);
    case DType::uint16:
      return builtin_dtype(NPY_UINT16);
    case DType::uint32:
      return builtin_dtype(NPY_UINT32);
    case DType::uint64:
      return builtin_dtype(NPY_UINT64);
    case DType::boolean:
      return builtin_dtype(NPY_BOOL);
    case DType::complex64:
      return builtin_dtype(NPY_COMPLEX64);
    case DType::complex128:
      return builtin_dtype(NPY_COMPLEX128);
    case DType::string:
      break;
  }
  return builtin_dtype(NPY_OBJECT);
}

nb::object copy_to_numpy(const TensorView& tensor) {
  nb::object array = new_array(tensor, nullptr, 0);
  void* data = PyArray_DATA(as_array(array));
  if (tensor.dtype() == DType::string) {
    auto** slot = static_cast<PyObject**>(data);
    for (const std::string_view text : tensor.as<std::string_view>()) {
      *slot++ = nb::bytes(text.data(), text.size()).release().ptr();
    }
  } else if (tensor.element_count() > 0) {
    std::memcpy(data, tensor.data, tensor.byte_size());
  }
  return array;
}

nb::object view_as_numpy(const TensorView& tensor, nb::object owner) {
  nb::object array = new_array(tensor, tensor.data, NPY_ARRAY_CARRAY);
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::tuple to_tuple(const Shape& shape) {
  return nb::steal<nb::tuple>(
      checked(PyArray_IntTupleFromIntp(shape.rank(), shape.begin())).release());
}

const TensorType& real_type() {
  static const TensorType type;
  return type;
}

TensorView memory_of(nb::handle array, const TensorInfo& tensor, Access access) {
  const char* role = access == Access::read ? "input" : "output";
  const auto require = [&](bool holds, const char* reason) {
    if (holds) return;
    throw Error(ErrorKind::invalid_argument,
                role + (" '" + tensor.name) + "' cannot be bound: " + reason);
  };
  require(tensor.type.dtype != DType::string, "it holds strings");
  require(PyArray_Check(array.ptr()), "that needs a numpy array");
  require_type(array, tensor, role);
  require(PyArray_ISCARRAY_RO(as_array(array)), "the array is not C-contiguous and aligned");
  require(access == Access::read || PyArray_ISWRITEABLE(as_array(array)), "the array is read-only");
  return view_of(array, tensor.type);
}

void write_bytes(nb::handle target, nb::handle source) {
  if (!PyArray_Check(source.ptr())) throw nb::value_error("a tensor buffer takes a numpy array");
  const nb::object array = dense_array(source);
  void* start = buffer_start(target, array);
  if (!PyArray_ISWRITEABLE(as_array(target))) throw nb::value_error("the buffer is read-only");
  std::memmove(start, PyArray_DATA(as_array(array)), PyArray_NBYTES(as_array(array)));
}

nb::object read_bytes(nb::handle source, int64_t count, nb::handle dtype) {
  PyArray_Descr* type = nullptr;
  if (PyArray_DescrConverter(dtype.ptr(), &type) == NPY_FAIL) throw nb::python_error();
  nb::object array = checked(PyArray_Empty(1, &count, type, 0));
  std::memcpy(PyArray_DATA(as_array(array)), buffer_start(source, array),
              PyArray_NBYTES(as_array(array)));
  return array;
}

InputArray::InputArray(nb::handle value, const TensorInfo& input, const char* role, bool or_real) {
  if (input.type.dtype == DType::string) {
    // A copy of its own keeps the strings alive, whatever other threads do to the caller's array.
    array_ = checked(PyArray_FromAny(value.ptr(), as_descr(numpy_dtype(DType::string).release()), 0,
                                     0, NPY_ARRAY_CARRAY_RO | NPY_ARRAY_ENSURECOPY, nullptr));
    view_ = view_of(array_, input.type);
    borrow_strings(input, role);
    return;
  }
  array_ = dense_array(value);
  const bool real = or_real && PyArray_TYPE(as_array(array_)) == NPY_FLOAT32;
  if (!real) require_type(array_, input, role);
  view_ = view_of(array_, real ? real_type() : input.type);
}

void InputArray::borrow_strings(const TensorInfo& input, const char* role) {
  for (PyObject* element : view_.as<PyObject*>()) {
    if (PyBytes_Check(element)) {
      strings_.emplace_back(PyBytes_AS_STRING(element), PyBytes_GET_SIZE(element));
    } else if (PyUnicode_Check(element)) {
      Py_ssize_t size = 0;
      const char* text = PyUnicode_AsUTF8AndSize(element, &size);
      if (text == nullptr) throw nb::python_error();
      strings_.emplace_back(text, size);
    } else {
      refuse_type(input, role, nb::inst_name(element));
    }
  }
  view_.data = strings_.data();
}

}  // namespace veery::python
