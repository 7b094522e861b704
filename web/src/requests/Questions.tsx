import type { Question } from "hostler";

/** Fields are named by position, since a question's id can be any text. */
export function Questions({ questions }: { questions: Question[] }) {
  return (
    <>
      {questions.map((question, index) => (
        <Asked key={question.id} question={question} name={`question-${index}`} />
      ))}
    </>
  );
}

function Asked({ question, name }: { question: Question; name: string }) {
  const takesText = question.free_text || question.options.length === 0;
  // With a single answer, an option and the user's own text exclude each other.
  const clearOthers = ({ target, currentTarget }: Event) => {
    if (question.multiple) return;
    for (const input of (currentTarget as HTMLElement).querySelectorAll("input")) {
      if (input === target) continue;
      if (input.type === "radio") input.checked = false;
      else input.value = "";
    }
  };
  return (
    <fieldset class="question" onInput={clearOthers}>
      <legend>
        {question.header && <span class="tag">{question.header}</span>} {question.text}
      </legend>
      {question.options.map((option) => (
        <label key={option.label} class="option">
          <input type={question.multiple ? "checkbox" : "radio"} name={name} value={option.label} />
          <span>{option.label}</span>
          {option.description && <span class="muted">{option.description}</span>}
        </label>
      ))}
      {takesText && (
        <input
          type={(question.secret ? "password" : "text") as "text"}
          name={name}
          autocomplete="off"
          aria-label={`Your own answer to: ${question.text}`}
          placeholder={question.options.length > 0 ? "Something else…" : "Your answer"}
        />
      )}
    </fieldset>
  );
}

export function readAnswers(questions: Question[], form: FormData): Record<string, string[]> {
  return Object.fromEntries(
    questions.map((question, index) => {
      const given = form.getAll(`question-${index}`).map(String).filter(Boolean);
      if (given.length === 0) throw new Error(`This needs an answer: ${question.text}`);
      return [question.id, given];
    }),
  );
}
