#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <cstring>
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
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, as_descr(numpy_dtype(tensor.dtype()).release()), tensor.shape.rank(),
      tensor.shape.begin(), nullptr, nullptr, 0, nullptr));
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

nb::tuple to_tuple(const Shape& shape) {
  return nb::steal<nb::tuple>(
      checked(PyArray_IntTupleFromIntp(shape.rank(), shape.begin())).release());
}

InputArray::InputArray(nb::handle value, const TensorInfo& input, const char* role) {
  const bool text = input.type.dtype == DType::string;
  nb::object wanted = numpy_dtype(input.type.dtype);
  if (text) {
    // A copy of its own keeps the strings alive, whatever other threads do to the caller's array.
    array_ = checked(PyArray_FromAny(value.ptr(), as_descr(wanted.release()), 0, 0,
                                     NPY_ARRAY_CARRAY_RO | NPY_ARRAY_ENSURECOPY, nullptr));
  } else {
    array_ =
        PyArray_CheckExact(value.ptr()) && PyArray_ISCARRAY_RO(as_array(value))
            ? nb::borrow(value)
            : checked(PyArray_CheckFromAny(value.ptr(), nullptr, 0, 0,
                                           NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED, nullptr));
    PyArray_Descr* given = PyArray_DESCR(as_array(array_));
    if (!PyArray_EquivTypes(given, as_descr(wanted))) {
      refuse_type(input, role, reinterpret_cast<PyObject*>(given));
    }
  }
  PyArrayObject* array = as_array(array_);
  const std::span<const int64_t> dims(PyArray_DIMS(array), PyArray_NDIM(array));
  view_ = {&input.type, Shape(dims), PyArray_DATA(array)};
  if (text) borrow_strings(input, role);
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
