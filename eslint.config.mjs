import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig(
  // The sample apps in testdata are flawed on purpose.
  globalIgnores(["testdata", "target", "dist", ".venv*", ".tools"]),
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["src/browser/**", "tests/browser/**"], languageOptions: { globals: globals.browser } },
);
