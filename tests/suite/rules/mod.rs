//! Rule documentation, the Bridge and contract rules, fixes, and their verification in Chromium.

mod admission;
mod advice;
mod attacks;
mod bridge;
pub mod browser;
mod contract;
mod documentation;
mod evasion;
mod examples;
mod fix_application;
mod fix_diff;
mod fix_safety;
mod fixes;
mod grant_fixes;
mod host;
mod injection_help;
mod inputs;
mod samples;
mod sdk_transport;
