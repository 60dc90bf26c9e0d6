//! A value that is computed once, on demand.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Unlike a `OnceLock`, it holds no lock while computing: the work may wait on other rayon tasks that want it too.
#[derive(Debug)]
pub struct Cache<T>(Mutex<Option<Arc<T>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Cache(Mutex::new(None))
    }
}

impl<T> Cache<T> {
    pub fn get(&self, compute: impl FnOnce() -> T) -> Arc<T> {
        let Ok(value) = self.try_get(|| Ok::<_, Infallible>(compute()));
        value
    }

    /// A failure is not kept.
    pub fn try_get<E>(&self, compute: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        if let Some(value) = self.peek() {
            return Ok(value);
        }
        let value = Arc::new(compute()?);
        Ok(Arc::clone(lock(&self.0).get_or_insert(value)))
    }

    pub fn clear(&self) {
        *lock(&self.0) = None;
    }

    pub fn peek(&self) -> Option<Arc<T>> {
        lock(&self.0).clone()
    }
}

/// For data that a panic cannot leave half updated.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
