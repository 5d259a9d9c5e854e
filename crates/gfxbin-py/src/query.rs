//! The arguments that the reading functions share.

use std::num::NonZero;

use gfxbin::{Error, Input, KernelFilter, Monitor, TargetFilter, Walk};
use gfxbin_cli::embed::Gathered;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arguments::{inputs, texts};
use crate::background::wait;
use crate::error::{Caller, Raise, exception, warn_of_unread_code};
use crate::targets;

/// What one call keeps of its input, and what becomes of the errors in that.
#[pyclass(frozen, module = "gfxbin._native")]
#[derive(Default)]
pub struct Query {
    pub targets: TargetFilter,
    pub kernels: KernelFilter,
    pub threads: Option<NonZero<usize>>,
    pub on_error: OnError,
    pub monitor: Monitor,
}

#[pymethods]
impl Query {
    #[new]
    fn new(
        target: Option<&Bound<PyAny>>,
        kernel: Option<&Bound<PyAny>>,
        threads: Option<usize>,
        on_error: Option<Bound<PyAny>>,
    ) -> PyResult<Self> {
        if on_error.as_ref().is_some_and(|handler| !handler.is_callable()) {
            return Err(PyTypeError::new_err("`on_error` must be a function, such as `print`"));
        }
        Ok(Self {
            targets: targets::filter(target)?,
            kernels: KernelFilter::new(texts(kernel)?),
            threads: threads.and_then(NonZero::new),
            on_error: OnError(on_error.map(Bound::unbind)),
            monitor: Monitor::default(),
        })
    }
}

impl Query {
    /// A walk over one source or an iterable of them. What is plainly wrong is raised now.
    pub fn walk(&self, source: &Bound<PyAny>) -> PyResult<Walk> {
        let [walk] = self.walks([source])?;
        Ok(walk)
    }

    /// A walk for each side of a comparison.
    pub fn walks<const N: usize>(&self, sources: [&Bound<PyAny>; N]) -> PyResult<[Walk; N]> {
        let mut sides = [const { Vec::new() }; N];
        for (side, source) in sides.iter_mut().zip(sources) {
            *side = inputs(source)?;
        }
        self.check(sources[0].py(), &sides.concat())?;
        Ok(sides.map(|inputs| self.walk_over(inputs)))
    }

    pub fn walk_over(&self, inputs: Vec<Input>) -> Walk {
        let walk = Walk::new(inputs).targets(self.targets.clone());
        walk.threads(self.threads).monitor(self.monitor.clone())
    }

    pub fn check(&self, py: Python<'_>, inputs: &[Input]) -> PyResult<()> {
        // A handler is given each missing file in its turn.
        if self.on_error.raises() {
            inputs.iter().try_for_each(Input::check).or_raise(py)?;
        }
        targets::check(py, self.targets.patterns(), inputs)
    }

    /// The answer of a `job` that reads all of `source`.
    pub fn gather<T: Send + 'static>(
        &self,
        source: &Bound<PyAny>,
        job: impl FnOnce(&Walk, KernelFilter) -> Gathered<T> + Send + 'static,
    ) -> PyResult<T> {
        let walk = self.walk(source)?;
        let filter = self.kernels.clone();
        self.finish(source.py(), move || job(&walk, filter))
    }

    /// Waits for `job`, and passes on its errors and what it did not read.
    pub fn finish<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce() -> Gathered<T> + Send + 'static,
    ) -> PyResult<T> {
        let Gathered { value, errors, survey } = wait(py, &self.monitor, job)?;
        errors.iter().try_for_each(|error| self.on_error.handle(py, error))?;
        warn_of_unread_code(py, &survey, Caller::OfFunction)?;
        Ok(value)
    }
}

/// The caller's handler of errors, if there is one.
#[derive(Default)]
pub struct OnError(Option<Py<PyAny>>);

impl OnError {
    pub fn raises(&self) -> bool {
        self.0.is_none()
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        Self(self.0.as_ref().map(|handler| handler.clone_ref(py)))
    }

    /// Gives an error to the handler, or raises it.
    pub fn handle(&self, py: Python<'_>, error: &Error) -> PyResult<()> {
        let exception = exception(py, error);
        match &self.0 {
            Some(handler) => handler.call1(py, (exception.into_value(py),)).map(drop),
            None => Err(exception),
        }
    }
}
