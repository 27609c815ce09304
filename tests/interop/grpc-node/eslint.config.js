const js = require('@eslint/js');

const globals = ['__dirname', 'AbortSignal', 'Buffer', 'console', 'process', 'setTimeout'];

module.exports = [
  js.configs.recommended,
  {
    languageOptions: {
      sourceType: 'commonjs',
      globals: Object.fromEntries(globals.map((name) => [name, 'readonly'])),
    },
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
];
